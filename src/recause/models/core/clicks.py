"""The sparse click matrix, and the products that training needs from it."""

import math
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding_bag

from recause.data.columns import CLICK, ITEM, USER
from recause.data.log import Log
from recause.errors import RecauseError
from recause.models.core.scorers import positions_of


class Clicks:
    """Distinct clicked pairs, sorted by user and then item. A repeated click counts once."""

    def __init__(self, user: np.ndarray, item: np.ndarray, shape: Sequence[int]) -> None:
        if len(user) == 0:
            raise RecauseError("The log has no clicks to learn from.")
        self.n_users, self.n_items = shape
        by_user = csr_array((np.ones(len(user), dtype=bool), (user, item)), shape=shape)
        by_user.data = np.arange(by_user.nnz, dtype=np.int32)
        by_item = by_user.tocsc()

        def indices(values: np.ndarray) -> Tensor:
            return torch.from_numpy(values.astype(np.int32, copy=False))

        self.item, self.user_starts = indices(by_user.indices), indices(by_user.indptr)
        self._user_by_item, self._item_starts = indices(by_item.indices), indices(by_item.indptr)
        self._item_order = indices(by_item.data)
        self.per_user = self.user_starts.diff().float()
        self.per_item = self._item_starts.diff().float()

    @classmethod
    def from_log(cls, log: Log) -> Self:
        rows = log.rows[log.rows[CLICK]]
        return cls(rows[USER].to_numpy(), rows[ITEM].to_numpy(), log.shape)

    def __len__(self) -> int:
        return len(self.item)

    @cached_property
    def user(self) -> Tensor:
        return torch.repeat_interleave(self.user_starts.diff())

    @property
    def noise(self) -> float:
        """About the largest singular value of as many clicks placed at random, once centred."""
        return math.sqrt(len(self) / self.n_items) + math.sqrt(len(self) / self.n_users)

    @cached_property
    def normalised(self) -> Tensor:
        """Each click over the root of its user's and its item's numbers of clicks: [clicks]."""
        return (self.per_user.index_select(0, self.user) * self.per_item.index_select(0, self.item)).rsqrt()

    def where(self, keep: Tensor) -> "Clicks":
        return Clicks(self.user[keep].numpy(), self.item[keep].numpy(), (self.n_users, self.n_items))

    def transposed(self) -> "Clicks":
        return Clicks(self.item.numpy(), self.user.numpy(), (self.n_items, self.n_users))

    def matrix(self) -> csr_array:
        values = np.ones(len(self), dtype=np.float32)
        return csr_array((values, self.item.numpy(), self.user_starts.numpy()), (self.n_users, self.n_items))

    def of_users(self, user: Tensor) -> tuple[Tensor, Tensor]:
        """Their clicks, as an index into a table [len(user), items]."""
        row, position = positions_of(self.user_starts, user)
        return row, self.item[position]

    @cached_property
    def _pattern(self) -> Tensor:
        with warnings.catch_warnings(action="ignore"):  # torch calls its CSR tensors a beta
            return torch.sparse_csr_tensor(
                self.user_starts, self.item, torch.zeros(len(self)), (self.n_users, self.n_items)
            )

    def dots(self, users: Tensor, items: Tensor) -> Tensor:
        """users [users, k] and items [items, k] -> their product at each click: [clicks]."""
        return torch.sparse.sampled_addmm(self._pattern, users, items.T, beta=0).values()

    def sum_per_user(self, values: Tensor, items: Tensor) -> Tensor:
        """values [clicks], items [items, k] -> each user's weighted sum of clicked items: [users, k]."""
        return _weighted_sums(self.item, self.user_starts, values, items)

    def sum_per_item(self, values: Tensor, users: Tensor) -> Tensor:
        """values [clicks], users [users, k] -> each item's weighted sum of its users: [items, k]."""
        in_item_order = values.index_select(0, self._item_order)
        return _weighted_sums(self._user_by_item, self._item_starts, in_item_order, users)

    def popularity_exposure(self, power: float, smoothing: float = 0) -> Tensor:
        """The usual guess at exposure, (clicks / most clicks) ** power, with `smoothing` added to each: [items]."""
        return ((self.per_item + smoothing) / (self.per_item.max() + smoothing)) ** power


def _weighted_sums(rows: Tensor, starts: Tensor, weights: Tensor, table: Tensor) -> Tensor:
    return embedding_bag(rows, table, starts, mode="sum", per_sample_weights=weights, include_last_offset=True)
