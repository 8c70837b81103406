"""Matrix factorization that takes every non-click as a dislike: in full (MF) or down-weighted (WMF)."""

from collections.abc import Iterator
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

from recause import devices
from recause.models.core.clicks import Clicks
from recause.models.core.loop import descend
from recause.models.core.loss import At, Logits, Loss
from recause.models.core.model import Epoch, Model
from recause.models.core.settings import FACTOR_SPACE, WEIGHTED_SPACE, FactorConfig, Summation, WeightedConfig
from recause.models.core.start import preference_head


class MFConfig(FactorConfig):
    summation: Summation = "auto"  # moments cost squared error up to 0.02 of NDCG, so baselines avoid them


class WMFConfig(MFConfig, WeightedConfig):
    weighting: Literal["uniform", "popularity", "activity"] = "uniform"
    popularity_power: float = Field(0.5, ge=0, description="Under `popularity`, weights go as clicks ** this")


class SquaredError(Loss):
    """The loss 2 (preference - click) ** 2. The 2 gives it cross-entropy's slope at a preference of one half."""

    def unclicked(self, logits: Logits, at: At) -> Logits:
        return (self.slope(logits[0], 0.0),)

    def clicked(self, logits: Logits, at: At) -> Logits:
        return (self.slope(logits[0], 1.0),)

    @staticmethod
    def slope(logit: Tensor, target: Tensor | float) -> Tensor:
        preference = logit.sigmoid()
        return 4 * (preference - target) * preference * (1 - preference)


def weighted_loss(clicks: Clicks, config: WMFConfig) -> SquaredError:
    """Build WMF's loss.

    Non-clicks are weighted uniformly (Hu 2008), by item popularity (He 2016) or by user activity (Pan and Scholz 2009).
    """
    weight = config.nonclick_weight(clicks)
    if config.weighting == "popularity":
        popularity = (clicks.per_item + 1) ** config.popularity_power
        return SquaredError(weight * popularity / popularity.mean())
    if config.weighting == "activity":
        return SquaredError(weight, (clicks.per_user / clicks.per_user.mean()).clamp(max=1 / weight[0]))
    return SquaredError(weight)


def train(clicks: Clicks, config: MFConfig, seed: int) -> Iterator[Epoch]:
    loss = weighted_loss(clicks, config) if isinstance(config, WMFConfig) else SquaredError(torch.ones(clicks.n_items))
    preference = preference_head(clicks, loss, config, devices.generator(seed))
    return descend([preference], loss, clicks, config)


MODELS = [
    Model("mf", MFConfig, train, FACTOR_SPACE),
    Model("wmf", WMFConfig, train, {**WEIGHTED_SPACE, "weighting": ["uniform", "popularity", "activity"]}),
]
