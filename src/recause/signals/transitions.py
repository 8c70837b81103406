"""What people take soon after each item."""

from typing import Self

import numpy as np
from scipy.sparse import csr_array

from recause.models.core.links import Links, strongest_in_rows
from recause.signals.core.events import Events, halved
from recause.signals.core.histories import Histories
from recause.signals.core.scores import Scores, Sparse
from recause.signals.core.signal import Past, SimilaritySignal

_LINKS, _SECOND_STEPS = 100, 20
_REACH = 10  # in rows of one user
_BACKWARDS = 0.4
_HALF_LIFE = 1.5  # in horizons
_MOST_ROWS = 3_000_000


class Transitions(SimilaritySignal):
    """Counts of one item after another. A pair counts 1 / the steps between them, and less backwards.

    Items taken at the same time count both ways alike. Of a long timed log, only the latest rows are used.
    """

    name = "transitions"
    wording = "often taken after "

    links: Links

    @classmethod
    def suits(cls, past: Past) -> bool:
        return past.events.clock.kind != "none"

    @classmethod
    def fit(cls, past: Past) -> Self:
        clicks = past.events.clicks
        freshness = halved(clicks.ages, _HALF_LIFE) if clicks.clock.kind == "time" else np.ones(len(clicks), np.float32)
        if len(clicks) > _MOST_ROWS:
            lateness = clicks.time if clicks.clock.kind == "time" else -clicks.later_rows
            kept = lateness >= np.partition(lateness, -_MOST_ROWS)[-_MOST_ROWS]
            clicks, freshness = clicks[kept], freshness[kept]
        counts = csr_array((clicks.shape[1],) * 2, dtype=np.float32)
        for steps in range(1, _REACH + 1):
            counts += _pairs(clicks, freshness / steps, steps)
        sums = counts.sum(1) + 3
        counts.data *= np.repeat(sums**-0.7, np.diff(counts.indptr)) * (sums**-0.1)[counts.indices]
        return cls(links=Links.strongest([counts], _LINKS))

    def scores(self, histories: Histories) -> dict[str, Scores]:
        recent, last = (histories.views(100)[name] @ self.links.matrix for name in ("recent", "last"))
        two_steps = strongest_in_rows(last, _SECOND_STEPS) @ self.links.matrix
        return {"recent": Sparse(recent), "last": Sparse(last), "two_steps": Sparse(two_steps)}

    def ties(self, source: np.ndarray, item: np.ndarray) -> np.ndarray:
        return self.links.matrix[source, item]


def _pairs(clicks: Events, weight: np.ndarray, steps: int) -> csr_array:
    """Count the pairs of different items that are `steps` apart in a user's rows: [items, items]."""
    earlier = np.flatnonzero(
        (clicks.user[steps:] == clicks.user[:-steps]) & (clicks.item[steps:] != clicks.item[:-steps])
    )
    first, second = clicks.item[earlier], clicks.item[earlier + steps]
    tied = clicks.time[earlier] == clicks.time[earlier + steps]
    weights = [
        weight[earlier] * np.where(tied, (1 + _BACKWARDS) / 2, share).astype(np.float32) for share in (1, _BACKWARDS)
    ]
    return csr_array(
        (np.concatenate(weights), (np.append(first, second), np.append(second, first))), (clicks.shape[1],) * 2
    )


SIGNALS = [Transitions]
