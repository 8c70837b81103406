"""Fitted models. Evaluation and serving score through these, so they give the same answers."""

from collections.abc import Iterator
from functools import reduce
from typing import Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from recause.storage import Stored

_PAIRS_PER_BLOCK = 16_384
_USERS_PER_BLOCK = 1024
_SCORES_PER_BLOCK = 1 << 22
_ALL = slice(None)

Scale = Literal["logit", "probability", "score"]


class Table(Stored):
    """A users x items table that is never built whole. Higher is better on each `scale`."""

    scale: Scale = "logit"

    def at(self, user: Tensor, item: Tensor) -> Tensor:
        """user, item [pairs] -> [pairs]."""
        raise NotImplementedError

    def rows(self, user: Tensor, item: Tensor | slice = _ALL) -> Tensor:
        """user [n] -> [n, items], or the columns in `item`."""
        raise NotImplementedError

    def natural(self, values: Tensor) -> Tensor:
        """Logits as probabilities. Float64 keeps strong preferences from rounding to a tie."""
        return values.double().sigmoid() if self.scale == "logit" else values.double()


class Factors(Table):
    """A product. A bias is a column that meets a column of ones on the other side."""

    users: Tensor  # [users, k]
    items: Tensor  # [items, k]

    @classmethod
    def per_item(cls, values: Tensor, n_users: int, scale: Scale = "probability") -> "Factors":
        """The same values [items] for every user."""
        return cls(users=torch.ones(n_users, 1), items=values[:, None].clone(), scale=scale)

    def at(self, user: Tensor, item: Tensor) -> Tensor:
        blocks = zip(user.split(_PAIRS_PER_BLOCK), item.split(_PAIRS_PER_BLOCK), strict=True)
        return torch.cat([(self.users.index_select(0, u) * self.items.index_select(0, i)).sum(1) for u, i in blocks])

    def rows(self, user: Tensor, item: Tensor | slice = _ALL) -> Tensor:
        return self.users.index_select(0, user) @ self.items[item].T

    def clone(self) -> "Factors":
        return Factors(users=self.users.clone(), items=self.items.clone(), scale=self.scale)


class Mixture(Table):
    """The mean probability of several tables of logits, and at least `floor`."""

    members: list[Factors]
    floor: float = 0
    scale: Literal["probability"] = "probability"

    def at(self, user: Tensor, item: Tensor) -> Tensor:
        return self._mean(member.at(user, item) for member in self.members)

    def rows(self, user: Tensor, item: Tensor | slice = _ALL) -> Tensor:
        return self._mean(member.rows(user, item) for member in self.members)

    def _mean(self, logits: Iterator[Tensor]) -> Tensor:
        return reduce(Tensor.add_, map(Tensor.sigmoid_, logits)).div_(len(self.members)).clamp_min_(self.floor)


class Neighbours(Table):
    """A user's row is the sum of the rows of `weights` for the items that they clicked."""

    weights: Tensor  # [items, items]
    clicked: Tensor  # user u clicked clicked[starts[u] : starts[u + 1]]
    starts: Tensor
    scale: Literal["score"] = "score"

    def at(self, user: Tensor, item: Tensor) -> Tensor:
        users, row = user.unique(return_inverse=True)
        values = torch.empty(len(user))
        for block, own in enumerate(users.split(_USERS_PER_BLOCK)):
            inside = (row // _USERS_PER_BLOCK == block).nonzero()[:, 0]
            values[inside] = self.rows(own)[row[inside] % _USERS_PER_BLOCK, item[inside]]
        return values

    def rows(self, user: Tensor, item: Tensor | slice = _ALL) -> Tensor:
        row, position = positions_of(self.starts, user)
        offsets = torch.searchsorted(row, torch.arange(len(user)))
        return embedding_bag(self.clicked[position].long(), self.weights[:, item].contiguous(), offsets, mode="sum")


def positions_of(starts: Tensor, chosen: Tensor) -> tuple[Tensor, Tensor]:
    """For the entries of some rows of a CSR matrix: which of `chosen` each is in, and where it is stored."""
    first = starts[chosen].long()
    counts = starts[chosen + 1] - first
    row = torch.repeat_interleave(counts)
    return row, torch.arange(len(row)) + (first + counts - counts.cumsum(0))[row]


class Best(NamedTuple):
    """Flat lists. `row` is the place of each entry's user among those asked for, and `place` counts from 0."""

    row: Tensor
    place: Tensor
    item: Tensor
    value: Tensor


def best_items(table: Table, users: Tensor, k: int, seen: Tensor | None, starts: Tensor) -> Best:
    """Up to k items for each user, in bounded memory, less seen[starts[user] : starts[user + 1]]."""
    n_items = table.rows(users[:0]).shape[1]
    tops = []
    for block in users.split(max(1, _SCORES_PER_BLOCK // n_items)):
        scores = table.rows(block)
        if seen is not None:
            row, position = positions_of(starts, block)
            scores[row, seen[position]] = -torch.inf
        tops.append(scores.topk(min(k, n_items)))
    values, items = (torch.cat(part) for part in zip(*tops, strict=True))
    row, place = (values > -torch.inf).nonzero().T
    return Best(row, place, items[row, place], values[row, place])


class Scorer(Stored):
    """Ranks by `preference`. `debiasing` says how the loss used `exposure`, for the estimator's variance."""

    preference: Factors | Mixture | Neighbours
    exposure: Factors | Mixture | None = None
    debiasing: Literal["posterior", "inverse_propensity"] | None = None
