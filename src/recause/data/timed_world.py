"""A generated shop with a clock: items are released, rise and fade, and users join, return and buy again.

Each visit has a topic, which is one of its user's few. Each of its clicks is the sequel of the one before, something
that the user has run out of, an item from the front page, or else one from the topic's shelf.
"""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from recause.config import Config
from recause.data.columns import TRAITS
from recause.data.log import Log, log_rows, vocabulary

_START, _DAY, _STEP_SECONDS = 1_700_006_400.0, 86_400, 60
_MEAN_VISIT, _LONGEST_VISIT = 3, 12
_SERIES = 4  # items, each the sequel of the one before
_STAPLES, _EVERGREEN = 0.25, 0.3  # shares of the series. Staples are bought again, and are among those that never fade
_TASTES = (0.6, 0.3, 0.1)  # the shares of a user's visits that go to each of their topics
_REMEMBERED = 6  # staples per user
_SYLLABLES = np.array([consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"])


class TimedWorldConfig(Config):
    seed: int = Field(0, ge=0)
    users: int = Field(3000, ge=10)
    items: int = Field(1500, ge=10)
    rows: int = Field(60_000, ge=100)
    topics: int = Field(20, ge=1)
    days: int = Field(180, ge=10, le=3650)
    fading_days: float = Field(14, gt=0, description="The median half-life of interest in an item that fades")
    sequel_share: float = Field(0.3, ge=0, le=1, description="The chance of going on to an item's sequel, if it is out")
    repeat_share: float = Field(0.25, ge=0, le=1, description="Else, of buying a staple again, if the user has any")
    front_page_share: float = Field(0.2, ge=0, le=1, description="Else, of taking a popular item of any topic")

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.items < _SERIES * self.topics:
            raise ValueError(f"items must be at least {_SERIES} times topics.")
        return self


class _Items(NamedTuple):
    """Each is [items], and items are in order of topic and then series."""

    topic: np.ndarray
    series: np.ndarray
    appeal: np.ndarray
    release: np.ndarray  # the day, which may be before the log starts
    half_life: np.ndarray  # in days
    is_staple: np.ndarray

    def interest(self, day: int) -> np.ndarray:
        """Return how much each item draws on a day. It is 0 until its release, rises for a few days, and then fades."""
        age = np.maximum(day + 1 - self.release, 0)
        return self.appeal * -np.expm1(-age / 3) * 0.5 ** (age / self.half_life)


def generate_timed_world(config: TimedWorldConfig) -> Log:
    """Generate a log of clicks in order of time, whose items have tags and titles."""
    rng = np.random.default_rng(config.seed)
    items = _draw_items(config, rng)
    tastes = rng.integers(config.topics, size=(config.users, len(_TASTES)))
    activity = rng.lognormal(0, 1, config.users)
    joins = rng.uniform(-config.days, config.days, config.users)
    joins[0] = -1  # so that someone is there on the first day
    staples = np.full((config.users, _REMEMBERED), -1)
    weekly = np.where(np.arange(config.days) % 7 < 5, 1, 1.3)

    days = []
    for day, count in enumerate(rng.multinomial(config.rows, weekly / weekly.sum())):
        lengths = _visit_lengths(count, rng)
        user = _draw(activity * (joins <= day), 0, config.users, rng.random(len(lengths)))
        topic = tastes[user, rng.choice(len(_TASTES), len(user), p=_TASTES)]
        visit, step, item = _visit(config, items, day, topic, lengths, staples[user], rng)
        bought = items.is_staple[item]
        staples[user[visit[bought]], rng.integers(_REMEMBERED, size=bought.sum())] = item[bought]
        start = rng.integers(_DAY - _LONGEST_VISIT * _STEP_SECONDS, size=len(user))
        time = _START + _DAY * day + start[visit] + _STEP_SECONDS * step
        days.append(log_rows(user[visit], item, True, 1, time).iloc[time.argsort(kind="stable")])

    rows, order = pd.concat(days, ignore_index=True), rng.permutation(config.items)  # so that indices tell nothing
    return Log(
        rows=rows.assign(item=order.argsort().astype(np.int32)[rows["item"]]),
        users=vocabulary([f"u{index}" for index in range(config.users)]),
        items=_describe(items, order, rng),
    )


def _draw_items(config: TimedWorldConfig, rng: np.random.Generator) -> _Items:
    series, part = np.divmod(np.arange(config.items), _SERIES)
    count = series[-1] + 1
    topic = np.arange(count) * config.topics // count
    kind = rng.random(count)
    kind[np.searchsorted(topic, np.arange(config.topics))] = _STAPLES  # each shelf has something that never fades
    fades = (kind >= _EVERGREEN)[series]
    release = rng.uniform(-0.3 * config.days, config.days, count)[series] + part * rng.uniform(0, 10, count)[series]
    appeal = rng.lognormal(0, 1, count)[series] * rng.lognormal(0, 0.5, config.items)
    return _Items(
        topic=topic[series],
        series=series,
        appeal=appeal * np.where(fades, 6, 1),  # what is new is promoted
        release=np.where(fades, release, -config.days),
        half_life=np.where(fades, config.fading_days * rng.lognormal(0, 0.6, count)[series], np.inf),
        is_staple=(kind < _STAPLES)[series],
    )


def _visit_lengths(rows: int, rng: np.random.Generator) -> np.ndarray:
    """Draw the lengths of visits that have that many rows in all."""
    ends = np.minimum(rng.geometric(1 / _MEAN_VISIT, rows), _LONGEST_VISIT).cumsum()
    return np.diff(ends[ends < rows], prepend=0, append=rows)


def _visit(
    config: TimedWorldConfig,
    items: _Items,
    day: int,
    topic: np.ndarray,
    lengths: np.ndarray,
    staples: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Play one day's visits. Returns each click's visit, step and item. `staples` is [visits, slots], -1 if empty."""
    interest = items.interest(day)
    has_sequel = np.append((np.diff(items.series) == 0) & (interest[1:] > 0), False)
    shelves = np.searchsorted(items.topic, np.arange(config.topics + 1))
    visit, step = np.nonzero(np.arange(_LONGEST_VISIT) < lengths[:, None])
    point, on_front_page, repeats, goes_on = rng.random((4, len(visit)))

    item = _draw(interest, shelves[topic[visit]], shelves[topic[visit] + 1], point)
    front = on_front_page < config.front_page_share
    item[front] = _draw(interest**1.5, 0, config.items, point[front])
    owned = staples[visit]
    staple = owned[np.arange(len(visit)), (rng.random(owned.shape) * (owned >= 0)).argmax(1)]
    item = np.where((repeats < config.repeat_share) & (staple >= 0), staple, item)
    for number in range(1, _LONGEST_VISIT):
        now = np.flatnonzero((step == number) & (goes_on < config.sequel_share))
        now = now[has_sequel[item[now - 1]]]
        item[now] = item[now - 1] + 1
    return visit, step, item


def _draw(weights: np.ndarray, start: np.ndarray | int, end: np.ndarray | int, point: np.ndarray) -> np.ndarray:
    """Turn each uniform `point` into an index from `start` up to `end`, drawn in proportion to `weights`."""
    below = np.append(0, weights.cumsum())
    drawn = np.searchsorted(below, below[start] + point * (below[end] - below[start]), side="right") - 1
    return np.minimum(drawn, end - 1)


def _describe(items: _Items, order: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Build the items' vocabulary in that `order`. A title has its series, a word of its topic, and its part."""

    def words(*shape: int) -> np.ndarray:
        first, second, third = rng.choice(_SYLLABLES, (3, *shape))
        return first + second + third

    count = len(order)
    name = words(items.series[-1] + 1)[items.series]
    word = words(items.topic[-1] + 1, 5)[items.topic, rng.integers(5, size=count)]
    tags = ([f"topic{items.topic[item]}", *["staple"] * int(items.is_staple[item])] for item in order)
    titles = [[f"title={name[item]} {word[item]} {item % _SERIES + 1}"] for item in order]
    return vocabulary([f"i{index}" for index in range(count)], tags).assign(**{TRAITS: titles})
