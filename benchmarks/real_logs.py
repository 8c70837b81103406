"""Real logs under the future, last and random protocols, and NDCG@10 of any table of lists on them.

Every row is a click. This module needs only NumPy and pandas, so a peer in another environment can use it too.
"""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

_DISCOUNTS = 1 / np.log2(np.arange(10) + 2)


class Case(NamedTuple):
    log: str
    protocol: str
    target: float | None  # None is "above EASE"
    with_repeats: bool = False
    with_items: bool = False

    @property
    def title(self):
        return f"{self.log}, {self.protocol}{', with repeats' * self.with_repeats}"


CASES = [
    Case("online-retail", "future", 0.145),
    Case("online-retail", "future", 0.41, with_repeats=True),
    Case("movietweetings", "future", 0.145),
    Case("ml-100k", "future", 0.30),
    Case("ml-100k", "last", 0.155),
    Case("ml-latest-small", "last", 0.095, with_items=True),
    Case("ml-100k", "random", None),
    Case("ml-latest-small", "random", None),
]


def _folder(name):
    """RECAUSE_TEST_DATA has logs/NAME/log.parquet, and RECAUSE_ML100K has MovieLens-100K's u.data."""
    if name == "ml-100k":
        return Path(os.environ.get("RECAUSE_ML100K", "no such folder"))
    return Path(os.environ.get("RECAUSE_TEST_DATA", "no such folder"), "logs", name)


def available_cases():
    for case in CASES:
        if _folder(case.log).is_dir():
            yield case
        else:
            print(f"{case.title}: skipped, as its files are not at hand")


def read_log(name):
    """Return user, item and time, in seconds."""
    if name == "ml-100k":
        return pd.read_csv(_folder(name) / "u.data", sep="\t", names=["user", "item", "rating", "time"]).drop(
            columns="rating"
        )
    rows = pd.read_parquet(_folder(name) / "log.parquet", columns=["user", "item", "time"])
    return rows.assign(time=(rows.time - pd.Timestamp(0)).dt.total_seconds())


def read_items(name):
    return pd.read_parquet(_folder(name) / "items.parquet")


def split(rows, protocol, seed=0):
    """Return training and test rows. Which of a user's rows at one time is their last is drawn at random."""
    if protocol == "future":
        tested = rows.time > rows.time.quantile(0.9)
    elif protocol == "last":
        rows = rows.sample(frac=1, random_state=seed).sort_values("time", kind="stable")
        users = rows.groupby("user")
        tested = (users.cumcount(ascending=False) == 0) & (users.item.transform("size") >= 3)
    else:
        rows = rows.drop_duplicates(["user", "item"])
        tested = np.random.default_rng(seed).random(len(rows)) < 0.2
    return rows[~tested], rows[tested]


def truth(training, test, with_repeats):
    """Return the test's distinct pairs of known users and items, less those in training unless `with_repeats`."""
    pairs = test.loc[test.user.isin(training.user) & test.item.isin(training.item), ["user", "item"]].drop_duplicates()
    seen = pd.MultiIndex.from_frame(pairs).isin(pd.MultiIndex.from_frame(training[["user", "item"]]))
    return pairs if with_repeats else pairs[~seen]


def ndcgs(top, pairs):
    """Return the NDCG@10 of each user of `pairs`, in order, from a table of user, item and rank."""
    hits, counts = top.merge(pairs), pairs.groupby("user").size()
    gains = pd.Series(_DISCOUNTS[hits["rank"] - 1]).groupby(hits.user.to_numpy()).sum()
    return gains.reindex(counts.index, fill_value=0).to_numpy() / _DISCOUNTS.cumsum()[np.minimum(counts, 10) - 1]
