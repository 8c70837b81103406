"""A sparse table of weights from each item to a few others."""

from collections.abc import Iterable
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array, vstack

from recause.storage import Stored

_ENTRIES_PER_BLOCK = 1 << 23


class Links(Stored):
    """Item i links to items[starts[i] : starts[i + 1]]."""

    starts: np.ndarray
    items: np.ndarray
    weights: np.ndarray

    @classmethod
    def strongest(cls, blocks: Iterable[csr_array], count: int) -> Self:
        """Keep the `count` highest positive weights in each row of an items x items table, given in blocks of rows."""
        matrix = vstack([strongest_in_rows(block, count) for block in blocks], format="csr")
        return cls(starts=matrix.indptr.astype(np.int32), items=matrix.indices.astype(np.int32), weights=matrix.data)

    @classmethod
    def of_product(cls, left: csr_array, right: csr_array, count: int) -> Self:
        """Keep the strongest links of left @ right but for its diagonal, in bounded memory."""
        work = np.minimum((left != 0).astype(np.float32) @ np.diff(right.indptr), right.shape[1]).cumsum()
        edges = np.unique([0, *np.searchsorted(work, np.arange(0, work[-1], _ENTRIES_PER_BLOCK)), len(work)])

        def block(start: int, end: int) -> csr_array:
            product = left[start:end] @ right
            product.data[product.indices == np.repeat(np.arange(start, end), np.diff(product.indptr))] = 0
            return product

        return cls.strongest(map(block, edges[:-1], edges[1:], strict=True), count)

    @cached_property
    def matrix(self) -> csr_array:
        return csr_array((self.weights, self.items, self.starts), (len(self.starts) - 1,) * 2)


def strongest_in_rows(block: csr_array, count: int) -> csr_array:
    """Keep the `count` highest positive weights in each row, as float32."""
    weights = block.data.astype(np.float32)
    kept = weights > 0
    for row in np.flatnonzero(np.diff(block.indptr) > count):
        start, end = block.indptr[row : row + 2]
        kept[start + weights[start:end].argpartition(-count)[:-count]] = False
    starts = np.searchsorted(places := np.flatnonzero(kept), block.indptr).astype(block.indices.dtype)
    return csr_array((weights[places], block.indices[places], starts), block.shape)
