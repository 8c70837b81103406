"""The same ranking for everyone, by clicks that count for less as they age."""

from collections.abc import Iterator

import torch
from pydantic import Field

from recause.config import Config
from recause.models.core.clicks import Clicks
from recause.models.core.model import Epoch, Model, Range
from recause.models.core.recency import trend
from recause.models.core.scorers import Factors, Scorer


class TrendingConfig(Config):
    half_life: float = Field(0.05, gt=0, description="The age at which a click counts half, over the log's span")


def train(clicks: Clicks, config: TrendingConfig, seed: int) -> Iterator[Epoch]:
    share = torch.as_tensor(trend(clicks, config.half_life)).float()
    yield Epoch(1, lambda: Scorer(preference=Factors.per_item(share, clicks.n_users, "score")))


MODELS = [Model("trending", TrendingConfig, train, {"half_life": Range(low=0.002, high=0.5)}, needs="times")]
