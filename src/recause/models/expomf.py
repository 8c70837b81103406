"""ExpoMF (Liang et al. 2016): least squares in which a non-click weighs its posterior chance of exposure."""

import math
from collections.abc import Iterator

import torch
from pydantic import Field
from torch import Tensor

from recause import devices
from recause.config import Config
from recause.models.core.clicks import Clicks
from recause.models.core.conjugate_gradient import conjugate_gradient
from recause.models.core.model import Epoch, Model, Range, Space, require_finite, require_visitable
from recause.models.core.scorers import Factors, Scorer

_PAIRS_PER_BLOCK = 1 << 20


class ExpoMFConfig(Config):
    dimension: int = Field(16, ge=1, le=1024)
    regularization: float = Field(0.3, gt=0, description="The L2 weight, in units of the clicks' noise")
    first_exposure: float = Field(0.1, gt=0, lt=1, description="Where each item's exposure starts")
    solver_steps: int = Field(3, ge=1, description="Conjugate gradient steps for each least squares problem")
    epochs: int = Field(8, ge=1, le=100_000)


def train(clicks: Clicks, config: ExpoMFConfig, seed: int) -> Iterator[Epoch]:
    require_visitable("expomf", clicks)
    generator = devices.generator(seed)
    users, items = (
        0.1 * torch.randn(n, config.dimension, generator=generator) for n in (clicks.n_users, clicks.n_items)
    )
    exposure = torch.full((clicks.n_items,), config.first_exposure)
    l2, by_item = config.regularization * clicks.noise, clicks.transposed()

    def scorer() -> Scorer:
        preference = Factors(users=users.clone(), items=items.clone(), scale="score")
        return Scorer(preference=preference, exposure=Factors.per_item(exposure, clicks.n_users))

    for number in range(1, config.epochs + 1):
        with devices.products_of(min(math.prod(clicks.shape), _PAIRS_PER_BLOCK) * config.dimension):
            _solve(users, items, clicks, exposure[None], l2, config.solver_steps)
            _solve(items, users, by_item, exposure[:, None], l2, config.solver_steps)
            shown = torch.cat([weights.sum(1) for _, weights in _posteriors(items, users, by_item, exposure[:, None])])
        exposure = (shown / clicks.n_users).clamp(1e-6, 1 - 1e-6)  # the mode under a flat prior
        require_finite([users, items], number)
        yield Epoch(number, scorer)


def _posteriors(factors: Tensor, other: Tensor, clicks: Clicks, exposure: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Run the E-step, with clicks of unit variance. Yields blocks of rows of `factors`, with P(shown) for each.

    P(shown) is [block, len(other)]. `exposure` is [1, len(other)] or [len(factors), 1].
    """
    log_odds = exposure.logit() - math.log(2 * math.pi) / 2
    for block in torch.arange(len(factors)).split(max(1, _PAIRS_PER_BLOCK // len(other))):
        scores, prior = factors[block] @ other.T, log_odds if len(log_odds) == 1 else log_odds[block]
        posterior = torch.addcmul(prior, scores, scores, value=-0.5).sigmoid_()
        posterior[clicks.lists.of(block)] = 1
        yield block, posterior


def _solve(factors: Tensor, other: Tensor, clicks: Clicks, exposure: Tensor, l2: float, steps: int) -> None:
    """Update each row of `factors` by weighted ridge regression on `other`, in place."""
    targets = clicks.sum_per_user(torch.ones(len(clicks)), other)
    for block, weights in _posteriors(factors, other, clicks, exposure):

        def normal_matrix(vectors: Tensor, weights: Tensor = weights) -> Tensor:
            return torch.addmm(vectors, (vectors @ other.T).mul_(weights), other, beta=l2)

        factors[block] = conjugate_gradient(normal_matrix, targets[block], factors[block], steps)


_SPACE: Space = {
    "regularization": Range(low=0.08, high=1.2),
    "dimension": [8, 16, 48, 128],
    "first_exposure": Range(low=0.005, high=0.9),
}

MODELS = [Model("expomf", ExpoMFConfig, train, _SPACE)]
