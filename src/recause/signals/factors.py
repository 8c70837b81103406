"""ReCRec's item vectors, with each user's vector predicted from their history."""

from functools import cached_property
from typing import Self, cast

import numpy as np
from scipy.sparse import csr_array
from torch.nn.functional import logsigmoid

from recause.data.content import unit_rows
from recause.models import recrec
from recause.models.core import scorers
from recause.models.core.clicks import Clicks
from recause.signals.core.events import halved
from recause.signals.core.histories import Histories
from recause.signals.core.scores import (
    BestDots,
    Dots,
    Scores,
    commonest,
)
from recause.signals.core.signal import Past, SimilaritySignal

_CONFIG = recrec.ReCRecConfig(
    dimension=32, bias_regularization=3, activity_power=1, popularity_power=0.2, learning_rate=1, epochs=12
)
_MOST_HISTORY, _MOST_PROPOSED, _MOST_USERS = 1000, 8192, 30_000
_SHRINKAGES = (1, 8, 64)  # in clicks: a short history counts for less, by a mixture of these


class Factors(SimilaritySignal):
    """ReCRec-I's logit of a click, and each item's likeness to what the user took, passed over or disliked.

    Its settings are fixed, since any that a search chose would have seen the ranker's targets.
    """

    name = "factors"

    vectors: np.ndarray  # [items, k + 1]: the last column is the bias, with the log of the item's exposure
    fold_in: np.ndarray  # from `_summary` to a user's vector
    common: np.ndarray  # the items that it may propose

    @classmethod
    def fit(cls, past: Past) -> Self:
        events = past.clicks.distinct
        (users, row), (items, column) = (
            commonest(counts, len(counts)) for counts in (events.per_user, events.per_item)
        )
        clicks = Clicks(row[events.user], column[events.item], (len(users), len(items)))
        config = _CONFIG.model_copy(update={"nonclick_ratio": recrec.nonclick_ratio_for(clicks)})
        scorer = recrec.PER_ITEM.fit(clicks, config, past.seed)
        preference, exposure = cast(scorers.Factors, scorer.preference), cast(scorers.Factors, scorer.exposure)
        vectors = np.zeros((events.shape[1], preference.items.shape[1]), np.float32)
        vectors[items] = preference.items.numpy(force=True)
        vectors[items, -1] += logsigmoid(exposure.items[:, 0]).numpy(force=True)
        vectors[column < 0, -1] = vectors[items, -1].min()

        sample = slice(None, None, 1 + len(users) // _MOST_USERS)
        design = _summary(Histories(events.of_users(users[sample])).views(_MOST_HISTORY)["all"], vectors).astype(float)
        gram = design.T @ design
        gram[np.diag_indices_from(gram)] += 1e-4 * gram.trace() / len(gram)
        fold_in = np.linalg.solve(gram, design.T @ preference.users[sample].numpy(force=True))
        return cls(
            vectors=vectors, fold_in=fold_in.astype(np.float32), common=commonest(events.per_item, _MOST_PROPOSED)[0]
        )

    def scores(self, histories: Histories) -> dict[str, Scores]:
        views, events = dict(histories.views(_MOST_HISTORY)), histories.events
        users = _summary(views.pop("all"), self.vectors) @ self.fold_in
        for name, chosen in (("passed", events.weight == 0), ("disliked", events.weight < 0)):
            if chosen.any():
                views[name] = events[chosen].matrix(halved(events.later_rows[chosen], 50))
        likeness = {name: Dots(unit_rows(view @ self._directions), self._directions) for name, view in views.items()}
        return {"all": BestDots(users, self.vectors, self.common, self._columns), **likeness}

    def ties(self, source: np.ndarray, item: np.ndarray) -> np.ndarray:
        return np.vecdot(self._directions[source], self._directions[item])

    @cached_property
    def _columns(self) -> np.ndarray:
        return self.vectors[self.common].T.copy()

    @cached_property
    def _directions(self) -> np.ndarray:
        return unit_rows(self.vectors[:, :-1])


def _summary(view: csr_array, vectors: np.ndarray) -> np.ndarray:
    """The mean vector of each history, shrunk in several ways, and a constant."""
    counts = np.diff(view.indptr).astype(np.float32)[:, None]
    mean = np.hstack([view @ vectors, np.ones_like(counts)])
    return np.hstack([*(mean * (counts / (counts + shrinkage)) for shrinkage in _SHRINKAGES), np.ones_like(counts)])


SIGNALS = [Factors]
