"""Implicit-feedback ALS (Hu et al. 2008): least squares on all pairs, with more confidence in the clicks."""

from collections.abc import Iterator

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from recause import devices
from recause.config import Config
from recause.models.core.clicks import Clicks
from recause.models.core.conjugate_gradient import conjugate_gradient
from recause.models.core.model import Epoch, Model, Range, Space, require_finite
from recause.models.core.pairs import Pairs
from recause.models.core.recency import decayed
from recause.models.core.scorers import Factors, Scorer


class ALSConfig(Config):
    dimension: int = Field(16, ge=1, le=1024)
    regularization: float = Field(0.5, gt=0, description="The L2 weight, in units of the weighted clicks' noise")
    confidence: float = Field(4.0, ge=0, description="Alpha: how much more than a non-click the mean click weighs")
    half_life: float | None = Field(
        None, gt=0, description="The age, over the log's span, at which that extra weight halves. None keeps it"
    )
    solver_steps: int = Field(3, ge=1, description="Conjugate gradient steps for each least squares problem")
    epochs: int = Field(8, ge=1, le=100_000)


def train(clicks: Clicks, config: ALSConfig, seed: int) -> Iterator[Epoch]:
    generator = devices.generator(seed)
    users, items = (0.1 * torch.randn(n, config.dimension, generator=generator) for n in clicks.shape)
    strength = decayed(clicks, config.half_life, np.maximum)
    if clicks.weight is not None:
        strength *= clicks.weight.numpy(force=True)
    extra = torch.as_tensor(config.confidence * strength / strength.mean()).float()
    by_item, extra_by_item = clicks.transposed(), extra[clicks.item.argsort(stable=True)]
    l2 = config.regularization * (1 + config.confidence) * clicks.noise

    def scorer() -> Scorer:
        return Scorer(preference=Factors(users=users, items=items, scale="score"))

    for number in range(1, config.epochs + 1):
        users = _solved(users, items, clicks, extra, l2, config.solver_steps)
        items = _solved(items, users, by_item, extra_by_item, l2, config.solver_steps)
        require_finite([users, items], number)
        yield Epoch(number, scorer)


def _solved(factors: Tensor, other: Tensor, clicks: Pairs, extra: Tensor, l2: float, steps: int) -> Tensor:
    """Return `factors` after a ridge regression of each row on `other`, in which a click weighs 1 + extra [clicks]."""
    shared = other.T @ other + l2 * torch.eye(other.shape[1])

    def normal_matrix(vectors: Tensor) -> Tensor:
        return clicks.sum_per_user(clicks.dots(vectors, other) * extra, other).addmm_(vectors, shared)

    return conjugate_gradient(normal_matrix, clicks.sum_per_user(1 + extra, other), factors, steps)


_SPACE: Space = {
    "regularization": Range(low=0.05, high=1.2),
    "half_life": [0.02, 0.06, 0.2, None],
    "confidence": Range(low=1, high=60),
    "dimension": [8, 16, 48, 128],
}

MODELS = [Model("als", ALSConfig, train, _SPACE)]
