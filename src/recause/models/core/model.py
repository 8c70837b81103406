"""What a model is: its settings, where to search for them, and how it trains."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from pydantic import Field, model_validator
from torch import Tensor

from recause.config import Config
from recause.errors import RecauseError, UnsuitedError
from recause.models.core.clicks import Clicks
from recause.models.core.scorers import Scorer

MAX_VISITED_PAIRS = 2_000_000_000


class Range(Config):
    """The bounds of a positive setting, which is searched on a log scale."""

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
    """A model's state after one epoch. `scorer()` copies it, and must be called before the next epoch is drawn."""

    number: int
    scorer: Callable[[], Scorer]
    metrics: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Model[ConfigT: Config]:
    """A named model: its config class, its training function and its search space.

    `train(clicks, config, seed)` yields after each epoch. What an epoch yields must not depend on `config.epochs`.
    A run leaves the model out if it lacks what the model `needs`, without which it is only a count of clicks.
    """

    name: str
    config: type[ConfigT]
    train: Callable[[Clicks, ConfigT, int], Iterator[Epoch]]
    space: Space = field(default_factory=dict)
    needs: Literal["times", "repeats"] | None = None

    def default_config(self, **settings: Any) -> ConfigT:
        """Build a config from its defaults, overridden by the values that the space fixes and then by `settings`."""
        fixed = {key: values[0] for key, values in self.space.items() if isinstance(values, list) and len(values) == 1}
        return self.config.parse(fixed | settings)

    def fit(self, clicks: Clicks, config: ConfigT, seed: int) -> Scorer:
        """Train for all epochs and return the fitted model."""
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
    """Raise `UnsuitedError` if the log is too large for a model that visits every pair."""
    if clicks.n_users * clicks.n_items > MAX_VISITED_PAIRS:
        raise UnsuitedError(f"{name} visits every pair of user and item, so it takes at most {MAX_VISITED_PAIRS:,}.")
