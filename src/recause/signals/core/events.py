"""A log's rows in each user's order. Signals are fitted on such rows, and read users' histories from them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from recause.config import Config
from recause.data.columns import CLICK, ITEM, ORDER, REWARD, TIME, USER, WEIGHT
from recause.data.log import Log, withdrawn

HORIZON_SHARE = 0.1

_YEAR = 365 * 86_400
_PERIODS = {"right now": 3 * 3600, "today": 1.5 * 86_400, "this week": 10 * 86_400, "this month": 45 * 86_400}


class Clock(Config):
    """What a log's rows say about time.

    With `time`, `now` is the log's end, and `horizon` is the seconds that its last tenth of rows took. Ages are
    measured in horizons, so the same defaults suit a day of news and ten years of films.
    """

    kind: Literal["time", "order", "none"]
    now: float = 0
    horizon: float = 1

    @classmethod
    def of(cls, log: Log) -> Self:
        times = log.rows[TIME].dropna().to_numpy()
        if len(times) and np.ptp(times):
            first, start, end = np.quantile(times, [0.01, 0.99 - HORIZON_SHARE, 0.99])  # a few may be mistyped
            horizon = end - start or end - first or np.ptp(times)
            return cls(kind="time", now=times[times <= end + horizon].max(), horizon=horizon)
        return cls(kind="order" if ORDER in log.rows else "none")

    def period(self, horizons: float) -> str:
        """Name the latest stretch of about that many horizons, such as "this week"."""
        if self.kind != "time" or self.now < _YEAR * 10:  # such times count something else than seconds
            return "lately"
        return next((name for name, span in _PERIODS.items() if horizons * self.horizon <= span), "lately")

    def ages(self, times: np.ndarray) -> np.ndarray:
        """Return the horizons since each time. One after `now` has age 0."""
        return ((self.now - times) / self.horizon).clip(0, 1e6).astype(np.float32)


@dataclass(frozen=True)
class Events:
    """Rows sorted by user and then time. One user's rows at the same time have no order.

    `weight` is positive for a click, 0 for an item that was passed over, and negative for a dislike.
    """

    user: np.ndarray
    item: np.ndarray
    time: np.ndarray  # or the place in the user's order; -inf where unknown
    weight: np.ndarray
    shape: tuple[int, int]
    clock: Clock

    @classmethod
    def of(cls, rows: pd.DataFrame, shape: tuple[int, int], clock: Clock, threshold: float | None = None) -> Events:
        """Take rows in a log's schema, as they are ordered. With `threshold`, their rewards are ratings."""
        time = rows.get(ORDER if clock.kind == "order" else TIME, rows[TIME]).to_numpy()
        weight = rows[WEIGHT if WEIGHT in rows else CLICK].to_numpy(np.float32)
        if threshold:  # a top rating counts about 1.5, and one of half the threshold or less is a dislike
            margin = (rows[REWARD].to_numpy() - threshold) / abs(threshold)
            weight = np.where(margin <= -0.5, np.float32(-1), weight * (1 + 2 * margin).clip(1, 3))
        time = np.where(unknown, -np.inf, time) if (unknown := np.isnan(time)).any() else time
        return cls(rows[USER].to_numpy(), rows[ITEM].to_numpy(), time, weight, shape, clock)

    def order(self) -> np.ndarray:
        """Return the indices that sort the rows. Ties fall in a fixed, scrambled order, whatever the file's was."""
        scrambled = (self.item.astype(np.uint64) << 32 | self.user.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        scrambled = (scrambled ^ scrambled >> 29) * np.uint64(0xBF58476D1CE4E5B9)
        moment = np.unique(self.time, return_inverse=True)[1].astype(np.uint64)
        order = (moment << 32 | scrambled >> 32).argsort()
        return order[np.sort(self.user[order].astype(np.int64) << 32 | np.arange(len(self))) & 0xFFFFFFFF]

    def sorted(self) -> Events:
        return self[self.order()]

    def __len__(self) -> int:
        return len(self.user)

    def __getitem__(self, rows: np.ndarray | slice) -> Events:
        return replace(self, user=self.user[rows], item=self.item[rows], time=self.time[rows], weight=self.weight[rows])

    def spans(self, starts: np.ndarray, ends: np.ndarray) -> Events:
        """Return the rows from each start up to its end, as those of new users numbered from 0."""
        counts = ends - starts
        user = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        rows = np.arange(len(user)) + (ends - counts.cumsum())[user]
        return Events(
            user, self.item[rows], self.time[rows], self.weight[rows], (len(counts), self.shape[1]), self.clock
        )

    def of_users(self, users: np.ndarray) -> Events:
        """Return these users' rows, as those of new users numbered from 0. The user -1 has none."""
        return self.spans(self.starts[users], np.where(users < 0, self.starts[users], self.starts[users + 1]))

    def mask(self) -> np.ndarray:
        """[users, items] of bool: whether the pair has a row."""
        table = np.zeros(self.shape, dtype=bool)
        table[self.user, self.item] = True
        return table

    @cached_property
    def per_user(self) -> np.ndarray:
        return np.bincount(self.user, minlength=self.shape[0])

    @cached_property
    def per_item(self) -> np.ndarray:
        return np.bincount(self.item, minlength=self.shape[1])

    @cached_property
    def starts(self) -> np.ndarray:
        """User u has the rows from starts[u] up to starts[u + 1]."""
        return np.concatenate([[0], self.per_user.cumsum()])

    @cached_property
    def clicks(self) -> Events:
        """The clicks that no dislike has taken back."""
        if (self.weight > 0).all():
            return self
        return self[(self.weight > 0) & ~withdrawn(self.pair_keys, self.time, self.weight)]

    @property
    def pair_keys(self) -> np.ndarray:
        return self.user.astype(np.int64) * self.shape[1] + self.item

    @cached_property
    def distinct(self) -> Events:
        """The last row of each pair of user and item, with the pair's highest weight."""
        keys = self.pair_keys
        order = keys.argsort(kind="stable")
        firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        if len(firsts) == len(self):
            return self
        lasts, weight = order[np.append(firsts[1:], len(self)) - 1], self.weight.copy()
        weight[lasts] = np.maximum.reduceat(self.weight[order], firsts)
        return replace(self, weight=weight)[np.sort(lasts)]

    @cached_property
    def opens_moment(self) -> np.ndarray:
        """Whether each row is the first of its user at its time."""
        opens = np.ones(len(self), dtype=bool)
        opens[1:] = (self.user[1:] != self.user[:-1]) | (self.time[1:] != self.time[:-1])
        return opens

    @cached_property
    def later_rows(self) -> np.ndarray:
        """For each row, how many rows its user has at a later time."""
        ends = np.append(np.flatnonzero(self.opens_moment)[1:], len(self))
        return (self.starts[self.user + 1] - ends[self.opens_moment.cumsum() - 1]).astype(np.float32)

    @cached_property
    def ages(self) -> np.ndarray:
        return self.clock.ages(self.time)

    def last(self, count: int) -> Events:
        """Return each user's last `count` rows."""
        if self.per_user.max(initial=0) <= count:
            return self
        return self[self.starts[self.user + 1] - np.arange(len(self)) <= count]

    def latest(self, count: int) -> Events:
        """Return about `count` rows: the latest by time, or else each user's last, or else those of some users."""
        if len(self) <= count:
            return self
        if self.clock.kind == "none":
            return self[self.user % -(-len(self) // count) == 0]
        lateness = self.time if self.clock.kind == "time" else -self.later_rows
        return self[lateness >= np.partition(lateness, -count)[-count]]

    def matrix(self, values: np.ndarray) -> csr_array:
        """values [rows] -> [users, items]. A repeated pair has several entries, which products add up."""
        return csr_array((values.astype(np.float32, copy=False), self.item, self.starts.astype(np.int32)), self.shape)

    def summed(self, values: np.ndarray) -> csr_array:
        """values [rows] -> [users, items], with one entry for each pair."""
        matrix = self.matrix(values).copy()
        matrix.sum_duplicates()
        return matrix

    def sum_per_item(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.item, values, self.shape[1]).astype(np.float32)

    def sum_per_user(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.user, values, self.shape[0]).astype(np.float32)


def halved(amounts: np.ndarray, half_life: float) -> np.ndarray:
    """Return 1/2 to the power of amounts / half_life, kept clear of the tiny floats that are slow to work with."""
    return np.exp2(np.maximum(amounts * np.float32(-1 / half_life), -40, dtype=np.float32))
