"""Fitted models. Evaluation and serving score through these, so they give the same answers."""

from collections.abc import Callable, Iterator
from functools import cached_property, reduce
from typing import Literal, Self

import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding_bag

from recause.models.core.links import Links
from recause.models.core.pairs import Lists, Pairs
from recause.storage import Stored

_PAIRS_PER_BLOCK = 16_384
_USERS_PER_BLOCK, _SCORES_PER_BLOCK = 1024, 1 << 24
_ALL = slice(None)

Scale = Literal["logit", "probability", "score"]


class Table(Stored):
    """A users x items table that is never built whole. Higher is better on each `scale`."""

    scale: Scale = "logit"

    def at(self, user: Tensor, item: Tensor) -> Tensor:
        """Score the pairs given by user [pairs] and item [pairs]: [pairs]."""
        raise NotImplementedError

    def at_all(self, pairs: Pairs) -> Tensor:
        """Score `pairs` as `at` does, up to rounding, but faster if they are scored many times."""
        return self.at(pairs.user, pairs.item)

    def rows(self, user: Tensor, item: Tensor | slice = _ALL) -> Tensor:
        """Score every item, or those in `item`, for user [n]: [n, items]."""
        raise NotImplementedError

    def natural(self, values: Tensor) -> Tensor:
        """Convert values to float64, and logits to probabilities.

        Float64 keeps strong preferences from rounding to a tie.
        """
        return values.double().sigmoid() if self.scale == "logit" else values.double()


class Factors(Table):
    """A table that is the product of user and item factors.

    A bias is a column that meets a column of ones on the other side.
    """

    users: Tensor  # [users, k]
    items: Tensor  # [items, k]

    @classmethod
    def per_item(cls, values: Tensor, n_users: int, scale: Scale = "probability") -> Factors:
        """Build a table with the same values [items] for every user."""
        return cls(users=torch.ones(n_users, 1), items=values[:, None].clone(), scale=scale)

    def at(self, user: Tensor, item: Tensor) -> Tensor:
        blocks = zip(user.split(_PAIRS_PER_BLOCK), item.split(_PAIRS_PER_BLOCK), strict=True)
        return torch.cat([(self.users.index_select(0, u) * self.items.index_select(0, i)).sum(1) for u, i in blocks])

    def at_all(self, pairs: Pairs) -> Tensor:
        return pairs.dots(self.users, self.items)

    def rows(self, user: Tensor, item: Tensor | slice = _ALL) -> Tensor:
        return self.users.index_select(0, user) @ self.items[item].T

    def plus(self, by_user: Tensor, by_item: Tensor) -> Factors:
        """Return this table plus the outer product of by_user [users] and by_item [items]."""
        users, items = torch.column_stack([self.users, by_user]), torch.column_stack([self.items, by_item])
        return Factors(users=users, items=items, scale=self.scale)

    def clone(self) -> Factors:
        return Factors(users=self.users.clone(), items=self.items.clone(), scale=self.scale)

    def changed(self, change: Change) -> Factors:
        return change(self)


class Mixture(Table):
    """The mean probability of several tables of logits, and at least `floor`."""

    members: list[Factors]
    floor: float = 0
    scale: Literal["probability"] = "probability"

    def at(self, user: Tensor, item: Tensor) -> Tensor:
        return self._mean(member.at(user, item) for member in self.members)

    def at_all(self, pairs: Pairs) -> Tensor:
        return self._mean(member.at_all(pairs) for member in self.members)

    def rows(self, user: Tensor, item: Tensor | slice = _ALL) -> Tensor:
        return self._mean(member.rows(user, item) for member in self.members)

    def changed(self, change: Change) -> Mixture:
        return Mixture(members=[change(member) for member in self.members], floor=self.floor)

    def _mean(self, logits: Iterator[Tensor]) -> Tensor:
        return reduce(Tensor.add_, map(Tensor.sigmoid_, logits)).div_(len(self.members)).clamp_min_(self.floor)


class HistoryTable(Table):
    """A table that scores each user from the items that they `clicked`, and so can score any other history."""

    clicked: Lists
    scale: Literal["score"] = "score"

    def with_histories(self, histories: Lists) -> Table:
        """Return a table with a user for each list. An empty list gets the mean user's scores, or the popular items."""
        raise NotImplementedError

    def widened(self, users: Tensor, items: Tensor, shape: tuple[int, int]) -> Table:
        """Return a table of a larger `shape`, in which these users and items sit at the given rising indices.

        Other items rank last, and other users are like an empty history.
        """
        raise NotImplementedError

    def at(self, user: Tensor, item: Tensor) -> Tensor:
        users, row = user.unique(return_inverse=True)
        values = torch.empty(len(user))
        size = max(1, min(_USERS_PER_BLOCK, _SCORES_PER_BLOCK // self.clicked.n_items))
        for block, block_users in enumerate(users.split(size)):
            inside = (row // size == block).nonzero()[:, 0]
            values[inside] = self.rows(block_users)[row[inside] % size, item[inside]]
        return values

    def changed(self, change: Change) -> Self:
        return self


class ItemWeights(HistoryTable):
    """An item-to-item table: a user's scores are the sum of the rows of `weights` for the items that they clicked.

    If `weights` covers only some items, the others rank below those, in the order of `popular`.
    """

    weights: Tensor  # [covered, covered]
    covered: Tensor | None = None  # their rising indices, unless they are all the items
    popular: Tensor | None = None  # [items], below 0. It goes with `covered`.
    mean_scores: Tensor | None = None  # [covered]: for a user who clicked none of them, who otherwise gets zeros

    def rows(self, user: Tensor, item: Tensor | slice = _ALL) -> Tensor:
        row, clicked = self.clicked.of(user)
        if self.covered is not None:
            place = self._places[clicked]
            row, clicked = row[place >= 0], place[place >= 0]
        starts = torch.searchsorted(row, torch.arange(len(user) + 1))
        scores = embedding_bag(clicked.long(), self.weights, starts, mode="sum", include_last_offset=True)
        if self.mean_scores is not None:
            scores[starts.diff() == 0] = self.mean_scores
        if self.covered is not None and self.popular is not None:
            scores = (scores.amin(1, keepdim=True) + self.popular).index_copy_(1, self.covered, scores)
        return scores[:, item]

    def with_histories(self, histories: Lists) -> ItemWeights:
        return ItemWeights(
            weights=self.weights, clicked=histories, covered=self.covered, popular=self.popular, mean_scores=self._mean
        )

    def widened(self, users: Tensor, items: Tensor, shape: tuple[int, int]) -> ItemWeights:
        return ItemWeights(
            weights=self.weights,
            clicked=self.clicked.widened(users, items, shape),
            covered=(items if self.covered is None else items[self.covered]).long(),
            popular=_others_last(torch.zeros(len(items)) if self.popular is None else self.popular, items, shape[1]),
            mean_scores=self._mean,
        )

    @cached_property
    def _places(self) -> Tensor:
        """Each item's row of `weights`, or -1: [items]."""
        assert self.covered is not None
        return torch.full((self.clicked.n_items,), -1).index_put_((self.covered,), torch.arange(len(self.covered)))

    @cached_property
    def _mean(self) -> Tensor:
        if self.mean_scores is not None:
            return self.mean_scores
        share = self.clicked.items.bincount(minlength=self.clicked.n_items) / self.clicked.starts.diff().count_nonzero()
        return (share if self.covered is None else share[self.covered]) @ self.weights


class SparseHistory(HistoryTable):
    """A sparse table: each clicked item passes its strength along its `links`, or without links keeps it.

    Items that get nothing rank below the others, in the order of `popular`. Without links, that also breaks ties.
    """

    tag: Literal["sparse_history"] = "sparse_history"
    strengths: Tensor  # one for each entry of `clicked`. Without links, they are whole numbers from 1.
    links: Links | None = None
    popular: Tensor  # [items], below 0

    def rows(self, user: Tensor, item: Tensor | slice = _ALL) -> Tensor:
        reached = self._histories[user.numpy(force=True)]
        reached = (reached if self.links is None else reached @ self.links.matrix).tocoo()
        scores, values = self.popular.repeat(len(user), 1), torch.as_tensor(reached.data)
        places = tuple(torch.as_tensor(index).long() for index in reached.coords)
        return scores.index_put_(places, values, accumulate=self.links is None)[:, item]

    def with_histories(self, histories: Lists) -> SparseHistory:
        strengths = torch.ones(len(histories.items))
        return SparseHistory(clicked=histories, strengths=strengths, links=self.links, popular=self.popular)

    def widened(self, users: Tensor, items: Tensor, shape: tuple[int, int]) -> SparseHistory:
        links = self.links
        if links is not None:
            lists = Lists(items=torch.tensor(links.items), starts=torch.tensor(links.starts), n_items=len(items))
            lists = lists.widened(items, items, (shape[1], shape[1]))
            links = Links(
                starts=lists.starts.numpy(force=True), items=lists.items.numpy(force=True), weights=links.weights
            )
        clicked, popular = self.clicked.widened(users, items, shape), _others_last(self.popular, items, shape[1])
        return SparseHistory(clicked=clicked, strengths=self.strengths, links=links, popular=popular)

    @cached_property
    def _histories(self) -> csr_array:
        return self.clicked.matrix(self.strengths.numpy(force=True))


def rank_below_zero(values: np.ndarray) -> Tensor:
    """Replace values [items] by their ranks, scaled to lie between -1 and 0."""
    return torch.tensor(pd.Series(values).rank().to_numpy() / (len(values) + 1) - 1).float()


def _others_last(popular: Tensor, items: Tensor, count: int) -> Tensor:
    """Place `popular` at `items` among `count`. The others are so low that a strength of 1 leaves them last."""
    return (popular.min() - 2).repeat(count).index_put_((items,), popular)


class Product(Table):
    """The probability of a click: preference times exposure."""

    preference: Factors | Mixture | ItemWeights | SparseHistory
    exposure: Factors | Mixture
    scale: Literal["probability"] = "probability"

    def at(self, user: Tensor, item: Tensor) -> Tensor:
        return self._times(lambda table: table.at(user, item))

    def rows(self, user: Tensor, item: Tensor | slice = _ALL) -> Tensor:
        return self._times(lambda table: table.rows(user, item))

    def _times(self, values: Callable[[Table], Tensor]) -> Tensor:
        parts = (self.preference, self.exposure)
        first, second = (values(table).sigmoid_() if table.scale == "logit" else values(table) for table in parts)
        return first.mul_(second)


Change = Callable[[Factors], Factors]
Ranking = Literal["preference", "click"]


class Scorer(Stored):
    """A fitted model: its preference table and, if it has one, its exposure table.

    `debiasing` says how the loss used `exposure`, for the estimator's variance.
    """

    preference: Factors | Mixture | ItemWeights | SparseHistory
    exposure: Factors | Mixture | None = None
    debiasing: Literal["posterior", "inverse_propensity"] | None = None

    def table(self, by: Ranking) -> Table:
        """Return the table to rank by. A model without exposure ranks by preference either way."""
        if by == "click" and self.exposure:
            return Product(preference=self.preference, exposure=self.exposure)
        return self.preference

    def changed(self, change: Change) -> Scorer:
        """Return a copy with `change` applied to each of its `Factors`."""
        exposure = self.exposure and self.exposure.changed(change)
        return Scorer(preference=self.preference.changed(change), exposure=exposure, debiasing=self.debiasing)
