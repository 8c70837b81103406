"""What the user has taken before, and may take again."""

from typing import Self

import numpy as np

from recause.signals.core.events import Events, halved
from recause.signals.core.histories import Histories
from recause.signals.core.scores import Familiar, PerItem, PerPair, PerUser, Scores
from recause.signals.core.signal import Past, Signal

_LEAST_SHARE = 0.005  # of clicks that are repeats
_PRIOR_USERS = 5
_OFTEN = 3
_HALF_LIVES = {"fresh": 0.1, "recent": 0.5}  # in horizons


class Repeats(Signal):
    """A user's own counts of each item at several half-lives, and how often anyone comes back to that item.

    A visit is a user's rows at one time, such as a basket.
    """

    name = "repeats"

    rate: np.ndarray  # [items]: the share of its users who came back to it

    @classmethod
    def suits(cls, past: Past) -> bool:
        events = past.events
        return events.clock.kind != "none" and bool(_is_repeat(events).sum() > _LEAST_SHARE * len(events.clicks))

    @classmethod
    def fit(cls, past: Past) -> Self:
        again, pairs = past.events[_is_repeat(past.events)].distinct, past.events.distinct
        rate = (again.per_item + _PRIOR_USERS * len(again) / len(pairs)) / (pairs.per_item + _PRIOR_USERS)
        return cls(rate=rate.astype(np.float32))

    def scores(self, histories: Histories) -> dict[str, Scores]:
        events, clicks, items = histories.events, histories.events.clicks, histories.items
        visit, visits = clicks.opens_moment.cumsum(), clicks.sum_per_user(clicks.opens_moment)
        visits_ago = visit[clicks.starts[clicks.user + 1] - 1] - visit
        scores: dict[str, Scores] = {
            "often": Familiar(clicks.summed(clicks.weight * halved(visits_ago, 12))),
            "lately": Familiar(clicks.summed(clicks.weight * halved(visits_ago, 2))),
            "share": PerPair(clicks.summed(1 / (visits + 1)[clicks.user])),
            "last": PerPair(items.matrix(halved(items.later_rows, 4))),
            "seen": PerPair(events.distinct.matrix(np.ones(len(events.distinct)))),
            "rate": PerItem(self.rate),
            "habit": PerUser((clicks.per_user - items.per_user) / (clicks.per_user + 3.0)),
        }
        if histories.clock.kind == "time":
            scores |= {name: PerPair(clicks.summed(halved(clicks.ages, span))) for name, span in _HALF_LIVES.items()}
            scores["decayed"] = Familiar(clicks.summed(halved(clicks.ages, 2)))
            scores["since"] = PerPair(items.matrix(np.log1p(10 * items.ages.clip(max=100))))
        return scores

    def reasons(self, histories: Histories, user: np.ndarray, item: np.ndarray, ids: np.ndarray) -> np.ndarray:
        clicks = histories.events.clicks
        counts = clicks.summed(np.ones(len(clicks)))[user, item]
        return np.select([counts >= _OFTEN, counts > 0], ["you take this often", "you took this before"], "")


def _is_repeat(events: Events) -> np.ndarray:
    """Whether each row is a click on an item that its user had a row for at an earlier time."""
    _, first, pair = np.unique(events.pair_keys, return_index=True, return_inverse=True)
    return (events.time > events.time[first[pair]]) & (events.weight > 0)


SIGNALS = [Repeats]
