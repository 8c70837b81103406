"""RP3-beta (Paudel et al. 2016): a random walk from a user to their items, on to those items' users, and to theirs."""

from collections.abc import Iterator

import numpy as np
import torch
from pydantic import Field

from recause.config import Config
from recause.models.core.clicks import Clicks
from recause.models.core.links import Links
from recause.models.core.model import Epoch, Model, Range, Space
from recause.models.core.recency import count_lower, items_since
from recause.models.core.scorers import Scorer, SparseHistory, rank_below_zero


class WalkConfig(Config):
    popularity_power: float = Field(0.4, ge=0, description="Beta: an item's score is divided by its clicks ** this")
    half_life_items: float | None = Field(
        8.0, gt=0, description="An item counts half once its user has clicked this many more. None counts all alike"
    )
    neighbours: int = Field(200, ge=1, description="How many links each item keeps")
    longest_history: int = Field(200, ge=2, description="Links come from this many of each user's latest items")


def train(clicks: Clicks, config: WalkConfig, seed: int) -> Iterator[Epoch]:
    since = items_since(clicks)
    # A user costs the square of their items, so cutting long histories keeps the cost linear in the clicks.
    kept = count_lower(clicks, since + np.random.default_rng(seed).random(len(clicks))) < config.longest_history
    matrix = clicks.lists.matrix()
    matrix = (matrix * clicks.lists.matrix(kept.astype(np.float32))).tocsr()
    per_item, per_user = (np.maximum(matrix.sum(axis), 1) for axis in (0, 1))
    to_users = (matrix / per_item).T.tocsr()
    to_items = (matrix / per_user[:, None] / per_item**config.popularity_power).tocsr()
    table = SparseHistory(
        clicked=clicks.lists,
        strengths=torch.as_tensor(0.5 ** (since / (config.half_life_items or np.inf))).float(),
        links=Links.of_product(to_users, to_items, config.neighbours),
        popular=rank_below_zero(clicks.per_item.numpy(force=True)),
    )
    yield Epoch(1, lambda: Scorer(preference=table))


_SPACE: Space = {"popularity_power": Range(low=0.05, high=0.9), "half_life_items": [1.0, 4.0, 16.0, 64.0, None]}

MODELS = [Model("walk", WalkConfig, train, _SPACE)]
