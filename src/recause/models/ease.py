"""EASE (Steck 2019): each item is regressed on the others, in closed form."""

from collections.abc import Iterator

import torch
from pydantic import Field

from recause.config import Config
from recause.errors import UnsuitedError
from recause.models.core.clicks import Clicks
from recause.models.core.model import Epoch, Model, Range
from recause.models.core.scorers import Neighbours, Scorer

MAX_ITEMS = 20_000


class EASEConfig(Config):
    regularization: float = Field(10.0, ge=1e-3, description="The L2 weight, in units of the mean clicks per item")


def train(clicks: Clicks, config: EASEConfig, seed: int) -> Iterator[Epoch]:
    if clicks.n_items > MAX_ITEMS:
        raise UnsuitedError(f"ease holds an items x items table, so it takes at most {MAX_ITEMS:,} items.")
    matrix = clicks.lists.matrix()
    gram = torch.as_tensor((matrix.T @ matrix).toarray())
    gram.diagonal().add_(config.regularization * len(clicks) / clicks.n_items)
    weights = torch.cholesky_inverse(torch.linalg.cholesky(gram)).contiguous()
    weights = weights.div_(-weights.diagonal()).fill_diagonal_(0)
    yield Epoch(1, lambda: Scorer(preference=Neighbours(weights=weights, clicked=clicks.lists)))


MODELS = [Model("ease", EASEConfig, train, {"regularization": Range(low=0.5, high=300)})]
