"""The scores that a signal gives a batch of users. Each kind finds its best items without a users x items table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy.sparse import csr_array

from recause.models.core.top import top_columns


class Candidates:
    """Some items for each user: `items` is [users, places]. A user's are distinct, and padded with -1."""

    def __init__(self, items: np.ndarray, n_items: int) -> None:
        self.items, self.n_items = items, n_items

    @cached_property
    def place(self) -> np.ndarray:
        """[users, items + 1]: each item's place among the user's candidates, counted from 1, or else 0."""
        table = np.zeros((len(self.items), self.n_items + 1), np.uint16 if self.items.shape[1] < 2**16 else np.int32)
        table[np.arange(len(self.items))[:, None], self.items] = np.arange(1, self.items.shape[1] + 1)
        return table


class Scores:
    """A number for each user of a batch and each item. Only `Proposals` also propose candidates."""

    def at(self, candidates: Candidates) -> np.ndarray:
        """Return [users, places], or a shape that broadcasts to it."""
        raise NotImplementedError


class Proposals(Scores):
    """Scores whose highest items are worth ranking."""

    def best(self, count: int, hidden: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the values and items [users, at most count] of each user's best, with -inf where there are no more.

        `hidden` is [users, items] of bool.
        """
        raise NotImplementedError


@dataclass(frozen=True)
class PerUser(Scores):
    values: np.ndarray  # [users]

    def at(self, candidates: Candidates) -> np.ndarray:
        return self.values[:, None]


@dataclass(frozen=True)
class PerItem(Scores):
    values: np.ndarray  # [items]

    def at(self, candidates: Candidates) -> np.ndarray:
        return self.values[candidates.items]


@dataclass(frozen=True)
class Chart(PerItem, Proposals):
    """The same scores for all users. `order` lists the items from the best."""

    order: np.ndarray

    def best(self, count: int, hidden: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        depth = 4 * count
        while (free := ~hidden[:, self.order[:depth]]).sum(1).min() < count and depth < len(self.order):
            depth *= 4
        values, places = _top(np.where(free, -np.arange(free.shape[1], dtype=np.float32), -np.inf), count)
        return np.where(values > -np.inf, self.values[self.order[places]], values), self.order[places]


@dataclass(frozen=True)
class PerPair(Scores):
    """`matrix` is [users, items], with at most one entry for a pair. The others score 0."""

    matrix: csr_array

    @cached_property
    def _user(self) -> np.ndarray:
        return np.repeat(np.arange(self.matrix.shape[0]), np.diff(self.matrix.indptr))

    def at(self, candidates: Candidates) -> np.ndarray:
        users, places = candidates.items.shape
        place = candidates.place.take(self._user * (candidates.n_items + 1) + self.matrix.indices)
        table = np.zeros(users * (places + 1), np.float32)
        table[self._user * (places + 1) + place] = self.matrix.data
        return table.reshape(users, -1)[:, 1:]


class Sparse(PerPair, Proposals):
    """Scores of a few items for each user."""

    def best(self, count: int, hidden: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        matrix, lengths = self.matrix, np.diff(self.matrix.indptr)
        padded = np.full((len(lengths), max(1, lengths.max())), -np.inf, np.float32)
        barred = hidden.take(self._user * hidden.shape[1] + matrix.indices)
        padded[np.arange(padded.shape[1]) < lengths[:, None]] = np.where(barred, -np.inf, matrix.data)
        values, places = _top(padded, count)
        return values, matrix.indices.take(matrix.indptr[:-1, None] + places, mode="clip") if matrix.nnz else places


class Familiar(Sparse):
    """Scores of the user's own items, which are proposed only when a list may repeat them."""


@dataclass(frozen=True)
class Dense(Proposals):
    """`table` is [users, some items]. `column` [all items] gives each one's column, or -1 if it scores 0."""

    table: np.ndarray
    items: np.ndarray
    column: np.ndarray

    def at(self, candidates: Candidates) -> np.ndarray:
        column = self.column[candidates.items]
        return np.take_along_axis(self.table, column, 1) * (column >= 0)

    def best(self, count: int, hidden: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _best_of(self.table, self.items, count, hidden)


@dataclass(frozen=True)
class Dots(Scores):
    """The products of users' vectors [users, k] with items' [items, k]."""

    users: np.ndarray
    vectors: np.ndarray

    def at(self, candidates: Candidates) -> np.ndarray:
        return (self.vectors.take(candidates.items, axis=0) @ self.users[:, :, None])[:, :, 0]


@dataclass(frozen=True)
class BestDots(Dots, Proposals):
    """Products that propose from among some `items`, whose vectors are the columns of `columns`."""

    items: np.ndarray
    columns: np.ndarray

    def best(self, count: int, hidden: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _best_of(
            (torch.from_numpy(self.users) @ torch.from_numpy(self.columns)).numpy(), self.items, count, hidden
        )


def commonest(counts: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Return up to `most` items with the highest positive counts, and each item's place among them, or -1."""
    items = np.sort(np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))])
    place = np.full(len(counts), -1, np.int32)
    place[items] = np.arange(len(items))
    return items, place


def _best_of(table: np.ndarray, items: np.ndarray, count: int, hidden: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, places = _top(np.where(hidden.take(items, axis=1), -np.inf, table), count)
    return values, items[places]


def _top(table: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    values, places = top_columns(torch.from_numpy(np.ascontiguousarray(table)), min(count, table.shape[1]))
    return values.numpy(), places.numpy()
