"""Each common item regressed on the others (EASE, Steck 2019), so that items which say the same count once."""

from typing import Self

import numpy as np
import torch
from scipy.sparse import csr_array
from torch.nn.functional import embedding_bag

from recause.models.ease import invert
from recause.signals.core.events import halved
from recause.signals.core.histories import Histories
from recause.signals.core.scores import Dense, Scores, commonest
from recause.signals.core.signal import Past, SimilaritySignal

MOST_ITEMS, _MOST_HISTORY = 3000, 1000
_MOST_PRODUCTS = 3e8  # the sum of the users' squared numbers of items
_L2, _DROPOUT = 250, 0.4
_HALF_LIFE = 3.0  # in horizons


class Regression(SimilaritySignal):
    """A dense table over the items with the most recent clicks. `neighbours` covers the whole catalogue."""

    name = "regression"

    items: np.ndarray
    column: np.ndarray  # [all items]: each one's place in `items`, or -1
    weights: np.ndarray

    @classmethod
    def fit(cls, past: Past) -> Self:
        clicks = past.clicks.distinct.last(_MOST_HISTORY)
        freshness = halved(clicks.ages, _HALF_LIFE) if clicks.clock.kind == "time" else np.ones(len(clicks))
        items, column = commonest(clicks.sum_per_item(freshness), MOST_ITEMS)
        weight = np.sqrt(freshness) * ((clicks.per_user + 5.0) ** -0.25)[clicks.user]
        matrix = clicks.matrix(weight / np.sqrt(np.mean(weight**2)))[:, items]
        matrix = matrix[:: 1 + int(np.square(np.diff(matrix.indptr), dtype=float).sum() / _MOST_PRODUCTS)]
        gram = torch.as_tensor((matrix.T.tocsr() @ matrix).toarray())
        gram.diagonal().mul_(1 + _DROPOUT).add_(_L2)
        invert(gram)
        weights = gram.div_(-gram.diagonal()).fill_diagonal_(0)
        return cls(items=items, column=column, weights=weights.numpy(force=True))

    def scores(self, histories: Histories) -> dict[str, Scores]:
        views = histories.views(_MOST_HISTORY)
        return {name: Dense(self._times(view), self.items, self.column) for name, view in views.items()}

    def ties(self, source: np.ndarray, item: np.ndarray) -> np.ndarray:
        row, column = self.column[source], self.column[item]
        return self.weights[row, column] * (row >= 0) * (column >= 0)

    def _times(self, view: csr_array) -> np.ndarray:
        row = self.column[view.indices]
        parts = np.maximum(row, 0), self.weights, view.indptr[:-1].astype(row.dtype), view.data * (row >= 0)
        rows, table, starts, shares = map(torch.from_numpy, parts)
        return embedding_bag(rows, table, starts, mode="sum", per_sample_weights=shares).numpy()


SIGNALS = [Regression]
