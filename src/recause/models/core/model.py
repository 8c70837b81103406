"""What a model is: its settings, where to search for them, and how it trains."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from pydantic import Field, model_validator
from torch import Tensor

from recause.config import Config
from recause.errors import RecauseError, UnsuitedError
from recause.models.core.clicks import Clicks
from recause.models.core.scorers import Scorer

MAX_VISITED_PAIRS = 2_000_000_000


class Range(Config):
    """A positive setting, searched on a log scale."""

    low: float = Field(gt=0)
    high: float

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.high <= self.low:
            raise ValueError("high must be greater than low.")
        return self


Space = Mapping[str, Range | list[Any]]


@dataclass(frozen=True)
class Epoch:
    """Training so far. `scorer()` makes a copy, and must be called before the next epoch is drawn."""

    number: int
    scorer: Callable[[], Scorer]
    metrics: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Model[ConfigT: Config]:
    """`train(clicks, config, seed)` yields after each epoch. Its path must not depend on `config.epochs`."""

    name: str
    config: type[ConfigT]
    train: Callable[[Clicks, ConfigT, int], Iterator[Epoch]]
    space: Space = field(default_factory=dict)

    def default_config(self, **settings: Any) -> ConfigT:
        """The config's own defaults, under what the space fixes, under `settings`."""
        fixed = {key: own[0] for key, own in self.space.items() if isinstance(own, list) and len(own) == 1}
        return self.config.parse(fixed | settings)

    def fit(self, clicks: Clicks, config: ConfigT, seed: int) -> Scorer:
        for epoch in self.train(clicks, config, seed):
            last = epoch
        return last.scorer()


class DivergedError(RecauseError):
    def __init__(self, epoch: int) -> None:
        super().__init__(f"Training diverged at epoch {epoch}. Lower learning_rate or raise regularization.")


def require_finite(tables: Iterable[Tensor], epoch: int) -> None:
    if not math.isfinite(sum(table.sum().item() for table in tables)):
        raise DivergedError(epoch)


def require_visitable(name: str, clicks: Clicks) -> None:
    if clicks.n_users * clicks.n_items > MAX_VISITED_PAIRS:
        raise UnsuitedError(f"{name} visits every pair of user and item, so it takes at most {MAX_VISITED_PAIRS:,}.")
