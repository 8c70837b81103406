"""The same ranking for everyone, by number of clicks."""

from collections.abc import Iterator

from recause.config import Config
from recause.models.core.clicks import Clicks
from recause.models.core.model import Epoch, Model
from recause.models.core.scorers import Factors, Scorer


class PopularityConfig(Config):
    pass


def train(clicks: Clicks, config: PopularityConfig, seed: int) -> Iterator[Epoch]:
    share = Factors.per_item(clicks.per_item / clicks.n_users, clicks.n_users, "score")
    yield Epoch(1, lambda: Scorer(preference=share))


MODELS = [Model("popularity", PopularityConfig, train)]
