"""Fitted models. Evaluation and serving score through these, so they give the same answers."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Literal, Self

import torch
from torch import Tensor

from recause.models.core.pairs import Lists, Pairs
from recause.storage import Stored

_PAIRS_PER_BLOCK = 16_384
_USERS_PER_BLOCK = 1024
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


class ItemWeights(Table):
    """An item-to-item table: a user's scores are the sum of the rows of `weights` for the items that they clicked."""

    weights: Tensor  # [items, items]
    clicked: Lists
    scale: Literal["score"] = "score"

    def at(self, user: Tensor, item: Tensor) -> Tensor:
        users, row = user.unique(return_inverse=True)
        values = torch.empty(len(user))
        for block, block_users in enumerate(users.split(_USERS_PER_BLOCK)):
            inside = (row // _USERS_PER_BLOCK == block).nonzero()[:, 0]
            values[inside] = self.rows(block_users)[row[inside] % _USERS_PER_BLOCK, item[inside]]
        return values

    def rows(self, user: Tensor, item: Tensor | slice = _ALL) -> Tensor:
        return self.clicked.sums(user, self.weights)[:, item]

    def changed(self, change: Change) -> Self:
        return self


class Product(Table):
    """The probability of a click: preference times exposure."""

    preference: Factors | Mixture | ItemWeights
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

    preference: Factors | Mixture | ItemWeights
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
