"""A sparse set of (user, item) pairs, and the products that training needs from it."""

import warnings
from collections.abc import Sequence
from functools import cached_property, reduce
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding_bag

from recause.storage import Stored

_PAIRS_PER_BLOCK, _PAIRS_PER_ITEM = 1 << 18, 10


class Lists(Stored):
    """A list of items for each user, in CSR form: user u has items[starts[u] : starts[u + 1]], in rising order."""

    items: Tensor
    starts: Tensor
    n_items: int

    @classmethod
    def empty(cls, shape: tuple[int, int]) -> Self:
        none = torch.zeros(1, dtype=torch.int32)
        return cls(items=none[:0], starts=none.expand(shape[0] + 1), n_items=shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.starts) - 1, self.n_items

    def widened(self, users: Tensor, items: Tensor, shape: tuple[int, int]) -> Lists:
        """Move the users and items to these rising indices of a larger `shape`. Other users get empty lists."""
        counts = torch.zeros(shape[0] + 1, dtype=torch.int32).index_put_((users + 1,), self.starts.diff().int())
        return Lists(items=items[self.items].int(), starts=counts.cumsum(0).int(), n_items=shape[1])

    def positions(self, user: Tensor) -> tuple[Tensor, Tensor]:
        """Locate these users' entries. Returns, for each, its user's place in `user` and its place in `items`."""
        first = self.starts[user].long()
        counts = self.starts[user + 1] - first
        row = torch.repeat_interleave(counts)
        return row, torch.arange(len(row)) + (first + counts - counts.cumsum(0))[row]

    def of(self, user: Tensor) -> tuple[Tensor, Tensor]:
        """Return these users' entries, as an index into a table [len(user), items]."""
        row, position = self.positions(user)
        return row, self.items[position]

    def mask(self, user: Tensor) -> Tensor:
        """Return which items each of these users has: [len(user), items] of bool."""
        table = torch.zeros(len(user), self.n_items, dtype=torch.bool)
        table[self.of(user)] = True
        return table

    def sums(self, user: Tensor, table: Tensor) -> Tensor:
        """Sum the rows of table [items, k] over each user's items: [len(user), k]."""
        row, item = self.of(user)
        return embedding_bag(item.long(), table, torch.searchsorted(row, torch.arange(len(user))), mode="sum")

    def matrix(self, values: np.ndarray | None = None) -> csr_array:
        """Return the lists as a sparse matrix [users, items] of `values`, or of ones."""
        values = np.ones(len(self.items), dtype=np.float32) if values is None else values
        parts = values, self.items.numpy(force=True), self.starts.numpy(force=True)
        return csr_array(parts, self.shape)

    def contains(self, user: Tensor, item: Tensor) -> Tensor:
        """Return whether each pair is listed, by a binary search of the user's list."""
        low, end = self.starts[user], self.starts[user + 1]
        last = len(self.items) - 1
        for power in reversed(range(self.n_items.bit_length())):  # `low` passes every smaller item
            ahead = low + (1 << power)
            low = torch.where((ahead <= end) & (self.items[(ahead - 1).clamp(max=last)] < item), ahead, low)
        return (low < end) & (self.items[low.clamp(max=last)] == item)


class Block:
    """The pairs of a range of users, few enough that work on them stays in the cache.

    Its methods take and return user tables for that range only.
    """

    def __init__(self, lists: Lists, users: slice) -> None:
        starts = lists.starts[users.start : users.stop + 1]
        self.users, self.place = users, slice(int(starts[0]), int(starts[-1]))
        self.item, self._starts = lists.items[self.place], starts - starts[0]
        local = Lists(items=self.item, starts=self._starts, n_items=lists.n_items)
        by_item = local.matrix(np.arange(len(self.item), dtype=np.int32)).tocsc()
        self._order, self._user, self._item_starts = map(_indices, (by_item.data, by_item.indices, by_item.indptr))
        with warnings.catch_warnings(action="ignore"):  # torch calls its CSR tensors a beta
            self._pattern = torch.sparse_csr_tensor(self._starts, self.item, torch.zeros(len(self.item)), local.shape)

    def spread(self, values: Tensor) -> Tensor:
        """Repeat each user's value for each of their pairs: [users] -> [pairs]."""
        return values.index_select(0, self._owner)

    @cached_property
    def _owner(self) -> Tensor:
        return torch.repeat_interleave(self._starts.diff())

    def dots(self, users: Tensor, items: Tensor) -> Tensor:
        return torch.sparse.sampled_addmm(self._pattern, users, items.T, beta=0).values()

    def sum_per_user(self, values: Tensor, items: Tensor) -> Tensor:
        return _weighted_sums(self.item, self._starts, values, items)

    def sum_per_item(self, values: Tensor, users: Tensor) -> Tensor:
        return _weighted_sums(self._user, self._item_starts, values.index_select(0, self._order), users)


class Pairs:
    """A set of (user, item) pairs, sorted by user and then item. A repeated pair counts once."""

    weight: Tensor | None = None  # [pairs]: how much each one counts in a loss, if they differ

    def __init__(self, user: np.ndarray, item: np.ndarray, shape: Sequence[int]) -> None:
        self.n_users, self.n_items = self.shape = shape[0], shape[1]
        by_user = csr_array((np.ones(len(user), dtype=bool), (user, item)), shape=self.shape)
        self.item, self.user_starts = _indices(by_user.indices), _indices(by_user.indptr)
        self.lists = Lists(items=self.item, starts=self.user_starts, n_items=self.n_items)
        self.per_user = self.user_starts.diff().float()
        self.per_item = self.item.bincount(minlength=self.n_items).float()

    def __len__(self) -> int:
        return len(self.item)

    @cached_property
    def user(self) -> Tensor:
        return torch.repeat_interleave(self.user_starts.diff())

    @cached_property
    def blocks(self) -> list[Block]:
        """The pairs, split by user into blocks that fit the cache.

        Work on a block makes a table of all items, so a block has many pairs per item to repay that.
        """
        size = max(_PAIRS_PER_BLOCK, _PAIRS_PER_ITEM * self.n_items)
        cuts = np.searchsorted(self.user_starts.numpy(force=True), np.arange(size, len(self), size))
        return [Block(self.lists, slice(*ends)) for ends in pairwise(sorted({0, *cuts.tolist(), self.n_users}))]

    def dots(self, users: Tensor, items: Tensor) -> Tensor:
        """Return the dot product of users [users, k] and items [items, k] at each pair: [pairs]."""
        return torch.cat([block.dots(users[block.users], items) for block in self.blocks])

    def sum_per_user(self, values: Tensor, items: Tensor) -> Tensor:
        """Sum each user's rows of items [items, k], weighted by values [pairs]: [users, k]."""
        return _weighted_sums(self.item, self.user_starts, values, items)

    def sum_per_item(self, values: Tensor, users: Tensor) -> Tensor:
        """Sum each item's rows of users [users, k], weighted by values [pairs]: [items, k]."""
        return reduce(
            Tensor.add_, (block.sum_per_item(values[block.place], users[block.users]) for block in self.blocks)
        )


def _indices(values: np.ndarray) -> Tensor:
    return torch.as_tensor(values.astype(np.int32, copy=False))


def _weighted_sums(rows: Tensor, starts: Tensor, weights: Tensor, table: Tensor) -> Tensor:
    return embedding_bag(rows, table, starts, mode="sum", per_sample_weights=weights, include_last_offset=True)
