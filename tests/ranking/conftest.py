"""Small logs in which one pattern is planted."""

import numpy as np
import pandas as pd
import pytest

import recause

DAY, START = 86_400, 1_700_000_000
QUICK = {"dimension": 4, "regularization": 0.36, "popularity_power": 0.35, "epochs": 4}


def shop_log(seed=0, users=400, aisles=6, per_aisle=20, visits=8):
    """Each user keeps to one aisle, mostly takes the item after their last, and often takes their staple again."""
    rng = np.random.default_rng(seed)
    aisle, first = rng.integers(aisles, size=(users, 1)), rng.integers(per_aisle, size=(users, 1))
    steps = np.where(rng.random((users, visits)) < 0.7, 1, rng.integers(per_aisle, size=(users, visits)))
    place = np.where(rng.random((users, visits)) < 0.25, first, (first + steps.cumsum(1)) % per_aisle)
    seconds = START + np.sort(rng.uniform(0, 60 * DAY, (users, visits)), axis=1).round()
    return pd.DataFrame(
        {
            "user": [f"u{user}" for user in np.arange(users).repeat(visits)],
            "item": [f"a{a}-{p}" for a, p in zip(aisle.repeat(visits), place.ravel(), strict=True)],
            "when": pd.to_datetime(seconds.ravel(), unit="s"),
        }
    )


@pytest.fixture(scope="session")
def shop():
    return shop_log()


@pytest.fixture(scope="session")
def titles(shop):
    words = ["garden hose", "kitchen pan", "office chair", "running shoe", "baby blanket", "guitar string"]
    items = [*shop.item.unique(), *(f"a{aisle}-new" for aisle in range(6))]
    return pd.DataFrame({"item": items, "title": [f"The {words[int(item[1])]} no{n}" for n, item in enumerate(items)]})


@pytest.fixture(scope="session")
def quick_fit():
    return lambda log, **options: recause.fit(log, **QUICK | options)


@pytest.fixture(scope="session")
def timed(shop, titles, quick_fit):
    return quick_fit(shop, time="when", item_features=titles)
