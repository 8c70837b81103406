"""Rel-MF (Saito et al. 2020): each click is weighted by the inverse of its item's estimated exposure."""

from collections.abc import Iterator

import torch
from pydantic import Field
from torch import Tensor

from recause.models.core.clicks import Clicks
from recause.models.core.loop import WEIGHTED_SPACE, WeightedConfig, descend, preference_head
from recause.models.core.model import Epoch, Model, Range
from recause.models.core.rule import Logits
from recause.models.mf import MFConfig, SquaredError


class RelMFConfig(MFConfig, WeightedConfig):
    popularity_power: float = Field(0.5, ge=0, description="Exposure is (clicks / most clicks) ** this")
    least_exposure: float = Field(0.1, ge=0, le=1, description="Where exposure is clipped; 0 is unclipped")


class InversePropensity(SquaredError):
    """A click costs t (1 - p) ** 2 + (1 - t) p ** 2 with t = 1 / exposure: (p - t) ** 2 and a constant."""

    def __init__(self, clicks: Clicks, config: RelMFConfig) -> None:
        super().__init__(config.nonclick_weight(clicks))
        self.exposure = clicks.popularity_exposure(config.popularity_power).clamp_min(config.least_exposure)

    def clicked(self, logits: Logits, item: Tensor) -> Logits:
        return (self.slope(logits[0], 1 / self.exposure.index_select(0, item)),)


def train(clicks: Clicks, config: RelMFConfig, seed: int) -> Iterator[Epoch]:
    rule = InversePropensity(clicks, config)
    generator = torch.Generator().manual_seed(seed)
    preference = preference_head(clicks, rule, config, generator, rule.exposure.clamp_min(0.02))
    return descend([preference], rule, clicks, config)


MODELS = [Model("rel-mf", RelMFConfig, train, {**WEIGHTED_SPACE, "least_exposure": Range(low=0.05, high=0.8)})]
