"""Items that are described like those in the history. It is the only signal that knows an item without rows."""

from typing import Self

import numpy as np
import torch
from scipy.sparse import csr_array

from recause.data.content import unit_rows
from recause.models.core.links import Links
from recause.models.core.top import top_columns
from recause.signals.core.histories import Histories
from recause.signals.core.scores import Dots, Scores, Sparse
from recause.signals.core.signal import Past, SimilaritySignal

_LINKS, _TOPICS, _MOST_HISTORY = 50, 48, 100
_MOST_PRODUCTS = 3e8  # the sum of the terms' squared numbers of items
_SCORES_PER_BLOCK = 1 << 22


class Content(SimilaritySignal):
    """Links between the most alike items, and a vector for each item, from its terms and from any given vectors."""

    name = "content"
    wording = "similar to "
    learns_from_rows = False

    links: dict[str, Links]
    vectors: dict[str, np.ndarray]  # [items, k], of length 1

    @classmethod
    def suits(cls, past: Past) -> bool:
        return past.content is not None

    @classmethod
    def fit(cls, past: Past) -> Self:
        assert past.content is not None
        terms, given = past.content.terms, past.content.vectors
        links, vectors = {}, {}
        if terms.nnz:
            links["terms"], vectors["terms"] = _sharing_terms(terms), _topics(terms, past.seed)
        if given.any():
            links["vectors"], vectors["vectors"] = _nearest(given), given
        squared = {name: table.model_copy(update={"weights": table.weights**2}) for name, table in links.items()}
        return cls(links=squared, vectors=vectors)

    def scores(self, histories: Histories) -> dict[str, Scores]:
        scores: dict[str, Scores] = {}
        for kind, vectors in self.vectors.items():
            for name, view in histories.views(_MOST_HISTORY).items():
                scores[f"{kind}_{name}"] = Sparse(view @ self.links[kind].matrix)
                scores[f"{kind}_{name}_overall"] = Dots(unit_rows(view @ vectors), vectors)
        return scores

    def ties(self, source: np.ndarray, item: np.ndarray) -> np.ndarray:
        near = (links.matrix[source, item] for links in self.links.values())
        overall = (0.1 * np.vecdot(table[source], table[item]) for table in self.vectors.values())
        return np.sum([*near, *overall], axis=0)


def _sharing_terms(terms: csr_array) -> Links:
    """Link items by their cosine. In a large catalogue the commonest terms are left out, as they join every pair."""
    counts = np.bincount(terms.indices, minlength=terms.shape[1])
    rarest = counts.argsort(kind="stable")
    kept = terms[:, np.sort(rarest[np.square(counts[rarest], dtype=float).cumsum() <= _MOST_PRODUCTS])]
    return Links.of_product(kept, kept.T.tocsr(), _LINKS)


def _topics(terms: csr_array, seed: int) -> np.ndarray:
    """Place items along the main directions of their terms, found by power iteration (latent semantic analysis)."""
    basis = np.random.default_rng(seed).standard_normal((terms.shape[1], min(_TOPICS, *terms.shape)), np.float32)
    for _ in range(4):
        basis = np.linalg.qr(terms.T @ (terms @ basis)).Q
    return unit_rows(terms @ basis)


def _nearest(vectors: np.ndarray) -> Links:
    table, count = torch.as_tensor(vectors), min(_LINKS, len(vectors) - 1)

    def block(rows: torch.Tensor) -> csr_array:
        cosines = (table[rows] @ table.T).scatter_(1, rows[:, None], 0)
        values, items = (part.flatten().numpy(force=True) for part in top_columns(cosines, count))
        return csr_array((values, items, np.arange(len(rows) + 1) * count), cosines.shape)

    return Links.strongest(map(block, torch.arange(len(table)).split(1 + _SCORES_PER_BLOCK // len(table))), _LINKS)


SIGNALS = [Content]
