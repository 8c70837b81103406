"""EASE (Steck 2019): each item is regressed on the others, in closed form."""

from collections.abc import Iterator

import torch
from pydantic import Field
from torch import Tensor

from recause import devices
from recause.config import Config
from recause.models.core.clicks import Clicks
from recause.models.core.model import Epoch, Model, Range
from recause.models.core.scorers import ItemWeights, Scorer, rank_below_zero

_PANEL = 512


class EASEConfig(Config):
    regularization: float = Field(10.0, ge=1e-3, description="The L2 weight, in units of the mean clicks per item")
    most_items: int = Field(
        10_000, ge=1, le=50_000, description="Only this many of the commonest are regressed. Time grows as its cube"
    )


def train(clicks: Clicks, config: EASEConfig, seed: int) -> Iterator[Epoch]:
    matrix, covered, popular = clicks.lists.matrix(), None, None
    if clicks.n_items > config.most_items:
        covered = clicks.per_item.argsort(descending=True, stable=True)[: config.most_items].sort().values
        matrix, popular = matrix[:, covered.numpy(force=True)], rank_below_zero(clicks.per_item.numpy(force=True))
    gram = torch.as_tensor((matrix.T.tocsr() @ matrix).toarray())
    gram.diagonal().add_(config.regularization * matrix.nnz / len(gram))
    invert(gram)
    weights = gram.div_(-gram.diagonal()).fill_diagonal_(0)
    table = ItemWeights(weights=weights, clicked=clicks.lists, covered=covered, popular=popular)
    yield Epoch(1, lambda: Scorer(preference=table))


@devices.products_of(_PANEL**3)
def invert(matrix: Tensor) -> None:
    """Invert a positive definite matrix in place, by Cholesky's factor and then Takahashi's recurrence from its end.

    Taken by panels this is nearly all matrix products, and three times as fast as torch's inverse.
    """
    panels = [(slice(at, at + _PANEL), slice(at + _PANEL, None)) for at in range(0, len(matrix), _PANEL)]
    for panel, later in panels:
        rest = matrix[panel.start :]
        rest[:, panel].addmm_(rest[:, : panel.start], matrix[panel, : panel.start].T, alpha=-1)
        root = torch.linalg.cholesky(matrix[panel, panel])
        matrix[panel, panel] = torch.linalg.solve_triangular(root, torch.eye(len(root)), upper=False)
        matrix[later, panel] = matrix[later, panel] @ matrix[panel, panel].T
    for panel, later in reversed(panels):
        inverse_root = matrix[panel, panel]
        weights = matrix[later, panel] @ inverse_root
        column = -(matrix[later, later] @ weights)
        matrix[panel, panel] = inverse_root.T @ inverse_root - weights.T @ column
        matrix[later, panel], matrix[panel, later] = column, column.T


MODELS = [Model("ease", EASEConfig, train, {"regularization": Range(low=0.5, high=300)})]
