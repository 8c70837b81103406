"""Fitted models. Evaluation and serving score through these, so they give the same answers."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from recause.storage import Stored

_PAIRS_PER_BLOCK = 16_384
_USERS_PER_BLOCK = 1024
_ALL = slice(None)


class Table(Stored):
    """A users x items table that is never built whole. Higher is better on each `scale`."""

    scale: Literal["logit", "probability", "score"] = "logit"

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
    def per_item(cls, values: Tensor, n_users: int) -> "Factors":
        """The same probabilities [items] for every user."""
        return cls(users=torch.ones(n_users, 1), items=values[:, None].clone(), scale="probability")

    def at(self, user: Tensor, item: Tensor) -> Tensor:
        blocks = zip(user.split(_PAIRS_PER_BLOCK), item.split(_PAIRS_PER_BLOCK), strict=True)
        return torch.cat([(self.users.index_select(0, u) * self.items.index_select(0, i)).sum(1) for u, i in blocks])

    def rows(self, user: Tensor, item: Tensor | slice = _ALL) -> Tensor:
        return self.users.index_select(0, user) @ self.items[item].T

    def clone(self) -> "Factors":
        return Factors(users=self.users.clone(), items=self.items.clone(), scale=self.scale)


class Mixture(Table):
    """The mean probability of several tables of logits."""

    members: list[Factors]
    scale: Literal["probability"] = "probability"

    def at(self, user: Tensor, item: Tensor) -> Tensor:
        return sum(member.at(user, item).sigmoid_() for member in self.members) / torch.tensor(len(self.members))

    def rows(self, user: Tensor, item: Tensor | slice = _ALL) -> Tensor:
        return sum(member.rows(user, item).sigmoid_() for member in self.members) / torch.tensor(len(self.members))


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


class Scorer(Stored):
    """Ranks by `preference`. `debiasing` says how the loss used `exposure`, for the estimator's variance."""

    preference: Factors | Mixture | Neighbours
    exposure: Factors | Mixture | None = None
    debiasing: Literal["posterior", "inverse_propensity"] | None = None
