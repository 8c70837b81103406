"""What people take soon after each item."""

from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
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


class Transitions(SimilaritySignal):
    """Counts of one item after another. A pair counts 1 / the steps between them, and less backwards.

    Items taken at the same time count both ways alike.
    """

    name = "transitions"
    wording = "often taken after "

    links: Links

    @classmethod
    def suits(cls, past: Past) -> bool:
        return past.events.clock.kind != "none"

    @classmethod
    def fit(cls, past: Past) -> Self:
        counts = _counts(past.clicks)
        sums = counts.sum(1) + 3
        counts.data *= np.repeat(sums**-0.7, np.diff(counts.indptr)) * (sums**-0.1)[counts.indices]
        return cls(links=Links.strongest([counts], _LINKS))

    def scores(self, histories: Histories) -> dict[str, Scores]:
        recent, last = (histories.views(100)[name] @ self.links.matrix for name in ("recent", "last"))
        two_steps = strongest_in_rows(last, _SECOND_STEPS) @ self.links.matrix
        return {"recent": Sparse(recent), "last": Sparse(last), "two_steps": Sparse(two_steps)}

    def ties(self, source: np.ndarray, item: np.ndarray) -> np.ndarray:
        return self.links.matrix[source, item]


def _counts(clicks: Events) -> csr_array:
    """Count the pairs of different items that are near each other in a user's rows: [items, items]."""

    def ahead(values: np.ndarray) -> np.ndarray:
        """The values of the next rows after each: [rows, _REACH]."""
        return sliding_window_view(np.append(values[1:], values[:1].repeat(_REACH)), _REACH)

    rows, steps = len(clicks), np.arange(1, _REACH + 1, dtype=np.float32)
    freshness = halved(clicks.ages, _HALF_LIFE) if clicks.clock.kind == "time" else np.ones(rows, np.float32)
    left = (clicks.starts[clicks.user + 1] - np.arange(rows))[:, None]
    is_pair = (steps < left) & (ahead(clicks.item) != clicks.item[:, None])
    later, tied = ahead(clicks.item)[is_pair], (ahead(clicks.time) == clicks.time[:, None])[is_pair]
    nearness, starts = np.broadcast_to(1 / steps, is_pair.shape)[is_pair], np.append(0, is_pair.sum(1).cumsum())
    shape = rows, clicks.shape[1]
    earlier = csr_array((freshness, clicks.item, np.arange(rows + 1, dtype=np.int32)), shape).T.tocsr()
    forward, backward = (
        earlier
        @ csr_array(
            (nearness * np.where(tied, np.float32((1 + _BACKWARDS) / 2), share), later, starts.astype(np.int32)), shape
        )
        for share in (1.0, _BACKWARDS)
    )
    return (forward + backward.T).tocsr()


SIGNALS = [Transitions]
