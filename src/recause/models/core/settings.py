"""The settings that models on the shared loop have in common, and where to search for them."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

from recause.config import Config
from recause.models.core.clicks import Clicks
from recause.models.core.model import Range, Space

Summation = Literal["moments", "exact", "auto"]


class FactorConfig(Config):
    """The settings of a factorization model."""

    dimension: int = Field(16, ge=1, le=1024)
    regularization: float = Field(0.25, ge=0, description="The L2 weight, in units of `noise_level`")
    item_bias: bool = True
    bias_regularization: float = Field(1.0, ge=0, description="The item bias's L2 weight over the factors'")
    graph_layers: int = Field(0, ge=0, le=10, description="Above 0, the factors pass through LightGCN")
    feature_share: float = Field(0.0, ge=0, lt=1, description="How far factors shrink to what tags predict, not to 0")
    feature_scale: float = Field(0.0, ge=0, description="Above 0, each user also gets weights on the items' tags")
    start: Literal["spectral", "random"] = "spectral"
    learning_rate: float = Field(0.4, gt=0, description="Adam's step is this over the root of `dimension`")
    epochs: int = Field(40, ge=1, le=100_000)
    summation: Summation = "moments"


class WeightedConfig(FactorConfig):
    """The settings of a factorization model that down-weights non-clicks."""

    nonclick_ratio: float | None = Field(
        8.0, gt=0, description="The non-clicks' total weight over the clicks'. None weighs every pair alike"
    )

    def nonclick_weight(self, clicks: Clicks) -> Tensor:
        """Return the weight of one non-click, at most 1: [items]."""
        nonclicks = max(1, clicks.n_users * clicks.n_items - len(clicks))
        weight = 1 if self.nonclick_ratio is None else min(1, self.nonclick_ratio * len(clicks) / nonclicks)
        return torch.full((clicks.n_items,), float(weight))


FACTOR_SPACE: Space = {
    "regularization": Range(low=0.08, high=0.9),
    "dimension": [8, 16, 48, 128],
    "bias_regularization": Range(low=0.2, high=10),
}
WEIGHTED_SPACE: Space = {**FACTOR_SPACE, "nonclick_ratio": Range(low=1, high=40)}
