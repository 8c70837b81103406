"""The kinds of data source, and what each must supply."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from recause.config import Config
from recause.data.log import Log
from recause.data.sources.files import SourceFiles
from recause.data.truth import Truth


class RatingsConfig(Config):
    click_rating: int = Field(4, ge=1, le=5, description="The lowest rating that counts as a click")

    def count_clicks(self, ratings: np.ndarray) -> dict[str, int]:
        return {f"Ratings of {self.click_rating} or more, which are clicks": int((ratings >= self.click_rating).sum())}


class _Source:
    domain: ClassVar[str] = "items"  # what a policy chooses among: see `planning.domain`


@dataclass(frozen=True)
class Source(_Source):
    """A data set with a biased log and randomly exposed rows, which `read_logs(files, config)` returns."""

    name: str
    config: type[Config]
    read_logs: Callable[[SourceFiles, Any], tuple[Log, Log]]
    read_truth: Callable[[SourceFiles, Log], Truth] | None = None


@dataclass(frozen=True)
class RatingsSource(_Source):
    """Ratings with no random rows, from which a semi-synthetic world is made."""

    name: str
    read_ratings: Callable[[SourceFiles], Log]
    config: type[Config] = Config


@dataclass(frozen=True)
class EnvironmentSource(_Source):
    """A log with true rewards to play against, and no random rows."""

    name: str
    config: type[Config]
    read: Callable[[SourceFiles, Any], tuple[Log, Truth]]


@dataclass(frozen=True)
class TimedSource(_Source):
    """A log with times and no random rows. `read_log` takes the files of each of the catalog's `entries`."""

    name: str
    read_log: Callable[..., Log]
    entries: tuple[str, ...] = ("source",)
    config: type[Config] = Config


@dataclass(frozen=True)
class TimedWorldSource(_Source):
    """A generated log with times, which reads no files."""

    name: str
    config: type[Config] = Config


@dataclass(frozen=True)
class UserLogSource(_Source):
    """A user's own files."""

    name: str
    config: type[Config]


@dataclass(frozen=True)
class SimulatorSource(_Source):
    """A simulator whose networks respond to continuous actions."""

    domain = "actions"

    name: str
    config: type[Config]
