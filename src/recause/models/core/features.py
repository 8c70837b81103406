"""The tags of users or of items, as the design matrix of a ridge regression."""

from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from recause.data.columns import TAGS, TRAITS
from recause.models.core.pairs import Pairs

MOST_TAGS = 1024


class Features:
    """A sparse matrix [entries, tags] of which tags each user or item has, with rows scaled to length 1."""

    def __init__(self, names: pd.DataFrame, tags: pd.Index) -> None:
        """Build the matrix for the vocabulary `names`, leaving out tags that are not in `tags`."""
        owned = _tags_of(names)
        column = tags.get_indexer(owned)
        self.tags = tags
        self._pairs = Pairs(owned.index.to_numpy()[column >= 0], column[column >= 0], (len(names), len(tags)))
        self._values = self._pairs.per_user.rsqrt().index_select(0, self._pairs.user)

    @classmethod
    def of(cls, names: pd.DataFrame) -> Self | None:
        """Build the matrix from the commonest tags that at least two entries share, or return None without any."""
        counts = _tags_of(names).value_counts().sort_index().sort_values(ascending=False, kind="stable")
        tags = counts.index[counts > 1][:MOST_TAGS]
        return cls(names, tags) if len(tags) else None

    def times(self, coefficients: Tensor) -> Tensor:
        """Multiply the matrix by coefficients [tags, k]: [entries, k]."""
        return self._pairs.sum_per_user(self._values, coefficients.contiguous())

    @cached_property
    def _spectrum(self) -> tuple[Tensor, Tensor]:
        """The eigenvalues, rising, and eigenvectors of the centred Gram matrix."""
        matrix = self._pairs.lists.matrix(self._values.numpy(force=True).astype(np.float64))
        mean = matrix.mean(0)
        gram = (matrix.T @ matrix).toarray() - matrix.shape[0] * np.outer(mean, mean)
        values, vectors = torch.linalg.eigh(torch.as_tensor(gram))
        return values.float().clamp_min(0), vectors.float()

    @property
    def typical_count(self) -> float:
        """How many entries have a typical tag, each counted by that tag's share of it."""
        values = self._spectrum[0]
        return max(1.0, float(values.square().sum() / values.sum().clamp_min(1e-6)))

    def regress(self, table: Tensor, l2: Tensor | float) -> Tensor:
        """Fit a ridge regression of table [entries, k] on the tags, with a free intercept: [tags, k].

        `l2` may be [k].
        """
        values, vectors = self._spectrum
        target = self._pairs.sum_per_item(self._values, table - table.mean(0))
        return vectors @ (vectors.T @ target / (values[:, None] + l2))

    def principal(self, count: int) -> Tensor:
        """Return the entries' coordinates on the tags' principal components: [entries, at most count]."""
        places = self.times(self._spectrum[1][:, -count:])
        return places - places.mean(0)


def _tags_of(names: pd.DataFrame) -> pd.Series:
    """Return each tag and trait, indexed by the row number of its owner."""
    return pd.concat(
        [names[kind].reset_index(drop=True).explode().dropna() for kind in (TAGS, TRAITS) if kind in names]
    )
