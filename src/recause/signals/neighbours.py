"""Items that the same users took, by a random walk from item to user to item (RP3-beta, Paudel et al. 2016)."""

from typing import Self

import numpy as np

from recause.models.core.links import Links
from recause.signals.core.events import Events
from recause.signals.core.histories import Histories
from recause.signals.core.scores import Scores, Sparse
from recause.signals.core.signal import Past, SimilaritySignal
from recause.signals.regression import MOST_ITEMS

_LINKS = 100
_POPULARITY_POWER, _ACTIVITY_POWER = 0.4, 0.7
_SHRINKAGE = 15  # in users: the links of an item with fewer count for less
_MOST_ITEMS_OF_A_USER, _MOST_USERS_OF_AN_ITEM, _MOST_HISTORY = 200, 500, 100


class Neighbours(SimilaritySignal):
    """Each item's nearest neighbours, in a catalogue of any size.

    The walk follows only an item's latest users and their latest items, so its cost grows no faster than the rows.
    """

    name = "neighbours"

    links: Links

    @classmethod
    def suits(cls, past: Past) -> bool:
        """Without order, it adds only noise to a `regression` that covers every item."""
        return past.events.clock.kind != "none" or past.events.shape[1] > MOST_ITEMS

    @classmethod
    def fit(cls, past: Past) -> Self:
        clicks = past.clicks.distinct.last(_MOST_ITEMS_OF_A_USER)
        by_user, by_item = (
            (clicks.per_user + 2.0) ** -_ACTIVITY_POWER,
            np.maximum(clicks.per_item, 1) ** -_POPULARITY_POWER,
        )
        users = Events(clicks.item, clicks.user, clicks.time, clicks.weight, clicks.shape[::-1], clicks.clock)
        users = users.sorted().last(_MOST_USERS_OF_AN_ITEM)
        to_users = users.matrix(1 / (users.per_user[users.user] + _SHRINKAGE))
        return cls(links=Links.of_product(to_users, clicks.matrix(by_user[clicks.user] * by_item[clicks.item]), _LINKS))

    def scores(self, histories: Histories) -> dict[str, Scores]:
        return {name: Sparse(scores) for name, scores in histories.through(self.links.matrix, _MOST_HISTORY).items()}

    def ties(self, source: np.ndarray, item: np.ndarray) -> np.ndarray:
        return self.links.matrix[source, item]


SIGNALS = [Neighbours]
