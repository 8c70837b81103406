"""Each user's own items, by their decayed counts. Ties, and the items that the user never took, go by trend."""

from collections.abc import Iterator

import torch
from pydantic import Field

from recause.config import Config
from recause.models.core.clicks import Clicks
from recause.models.core.model import Epoch, Model, Range, Space
from recause.models.core.recency import count_lower, decayed, trend
from recause.models.core.scorers import Scorer, SparseHistory, rank_below_zero


class BuyAgainConfig(Config):
    half_life: float = Field(0.25, gt=0, description="The age at which a click counts half, over the log's span")
    trend_half_life: float = Field(0.05, gt=0, description="The same, for the trend that breaks ties")


def train(clicks: Clicks, config: BuyAgainConfig, seed: int) -> Iterator[Epoch]:
    # Ranks stand in for the counts, so that adding the trend can only break ties.
    ranks = torch.as_tensor(1 + count_lower(clicks, decayed(clicks, config.half_life))).float()
    popular = rank_below_zero(trend(clicks, config.trend_half_life))
    yield Epoch(1, lambda: Scorer(preference=SparseHistory(clicked=clicks.lists, strengths=ranks, popular=popular)))


_SPACE: Space = {"half_life": Range(low=0.02, high=2), "trend_half_life": Range(low=0.002, high=0.5)}

MODELS = [Model("buy-again", BuyAgainConfig, train, _SPACE, needs="repeats")]
