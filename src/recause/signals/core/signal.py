"""What a signal is."""

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import ClassVar, Self

import numpy as np

from recause.data.content import Content
from recause.signals.core.events import Events
from recause.signals.core.histories import Histories
from recause.signals.core.scores import Scores
from recause.storage import Stored

_MOST_CLICKS, _MOST_SOURCES = 2_500_000, 100


@dataclass(frozen=True)
class Past:
    """What a signal may learn from: the rows before a cutoff, and what describes the items."""

    events: Events
    content: Content | None
    seed: int

    @cached_property
    def clicks(self) -> Events:
        """The clicks that the costlier signals learn from. Of a very long log, these are only the latest."""
        return self.events.clicks.latest(_MOST_CLICKS)


class Signal(Stored):
    """A cheap model whose scores are the ranker's features. Its fields are what it learned."""

    name: ClassVar[str]
    learns_from_rows: ClassVar[bool] = True  # if not, one fit serves every cutoff

    @classmethod
    def suits(cls, past: Past) -> bool:
        """Whether the log can feed this signal. It is left out otherwise."""
        return True

    @classmethod
    def fit(cls, past: Past) -> Self:
        raise NotImplementedError

    def scores(self, histories: Histories) -> dict[str, Scores]:
        """Return its features for a batch of users, by name. One that is left out counts as 0."""
        raise NotImplementedError

    def reasons(self, histories: Histories, user: np.ndarray, item: np.ndarray, ids: np.ndarray) -> np.ndarray:
        """Say in words what it has in favour of each pair, or "" if nothing. `ids` spells each item."""
        return np.full(len(user), "")


class SimilaritySignal(Signal):
    """A signal that scores an item by its ties to those in the history. The strongest tie is its reason."""

    wording: ClassVar[str] = "because you took "

    def ties(self, source: np.ndarray, item: np.ndarray) -> np.ndarray:
        """Return how much each `source` in a history adds to the score of the `item` beside it."""
        raise NotImplementedError

    def reasons(self, histories: Histories, user: np.ndarray, item: np.ndarray, ids: np.ndarray) -> np.ndarray:
        weights = reduce(add, histories.views(_MOST_SOURCES).values())[user].tocoo()
        strength = weights.data * self.ties(weights.col, item[weights.row]) * (weights.col != item[weights.row])
        rising = np.flatnonzero(strength > 0)
        rising = rising[strength[rising].argsort()]
        source = np.full(len(user), -1)
        source[weights.row[rising]] = weights.col[rising]  # each pair keeps its last, which is the strongest
        return np.where(source >= 0, self.wording + ids[source], "")
