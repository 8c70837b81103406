"""A learned logit: its tables and their penalties."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor

from recause.models.core.clicks import Clicks
from recause.models.core.features import Features
from recause.models.core.scorers import Factors


class Gradient(NamedTuple):
    """A gradient on the user table and the item table of one logit."""

    users: Tensor
    items: Tensor


@dataclass(frozen=True)
class Graph:
    """LightGCN (He et al. 2020): the mean of the tables after 0 to `layers` steps along the clicks."""

    clicks: Clicks
    layers: int

    def smooth(self, users: Tensor, items: Tensor) -> tuple[Tensor, Tensor]:
        """Average the tables over the click graph.

        The map is linear and symmetric, so it also carries a gradient back.
        """
        edges, totals = self.clicks.normalised, (users, items)
        for _ in range(self.layers):
            users, items = self.clicks.sum_per_user(edges, items), self.clicks.sum_per_item(edges, users)
            totals = totals[0] + users, totals[1] + items
        return totals[0] / (self.layers + 1), totals[1] / (self.layers + 1)


@dataclass(frozen=True)
class Pool:
    """Moves the centre of the L2 penalty from 0 to what each row's features predict, as a hierarchical prior."""

    features: Features
    l2: Tensor  # [columns]: on the features' coefficients, over that on the rows

    def centre(self, table: Tensor) -> Tensor:
        predicted = self.features.times(self.features.regress(table, self.l2))
        return predicted - predicted.mean(0)


@dataclass(frozen=True)
class Head:
    """The trainable tables of one logit, preference or exposure, with their penalties.

    `tables` hold `dimension` factors, then the item bias, then any user bias. The items' first `given` factors are
    features, and stay as they are.
    """

    tables: Factors
    dimension: int
    l2: float
    bias_l2: float | None = 0  # None holds the item bias where it starts
    graph: Graph | None = None
    given: int = 0
    user_pool: Pool | None = None
    item_pool: Pool | None = None

    @classmethod
    def of(
        cls,
        users: Tensor,
        items: Tensor,
        item_bias: Tensor,
        user_bias: Tensor | None,
        l2: float,
        bias_l2: float | None = 0,
    ) -> Self:
        """Build a head from factors and biases, adding the columns of ones that the biases meet."""
        user_columns, item_columns = [users, torch.ones(len(users))], [items, item_bias]
        if user_bias is not None:
            user_columns.append(user_bias)
            item_columns.append(torch.ones(len(items)))
        tables = Factors(users=torch.column_stack(user_columns), items=torch.column_stack(item_columns))
        return cls(tables, users.shape[1], l2, bias_l2)

    def logits(self) -> Factors:
        """Return the factors whose product is the logit: `tables`, smoothed if there is a graph."""
        if self.graph is None:
            return self.tables
        smoothed = self.tables.clone()
        self._smooth(smoothed.users, smoothed.items)
        return smoothed

    def finish(self, gradient: Gradient) -> None:
        """Turn the loss's gradient on `logits()` into the penalised objective's on `tables`, in place."""
        self._smooth(*gradient)
        users, items, bias = self.tables.users, self.tables.items, self.dimension
        if self.user_pool:
            users = users - self.user_pool.centre(users)
        if self.item_pool:
            items = items - self.item_pool.centre(items)
        gradient.users.add_(users, alpha=self.l2)
        gradient.items[:, :bias].add_(items[:, :bias], alpha=self.l2)
        if self.bias_l2 is None:
            gradient.items[:, bias] = 0
        else:  # item biases shrink to their mean
            gradient.items[:, bias].add_(items[:, bias] - items[:, bias].mean(), alpha=self.bias_l2)
        gradient.items[:, : self.given] = 0
        gradient.users[:, bias] = 0  # the columns of ones
        gradient.items[:, bias + 1 :] = 0

    def _smooth(self, users: Tensor, items: Tensor) -> None:
        if self.graph:
            users, items = users[:, : self.dimension], items[:, : self.dimension]
            users[:], items[:] = self.graph.smooth(users.contiguous(), items.contiguous())
