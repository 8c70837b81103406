"""The loop that every search shares: fit a configuration, and score it on held-out rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from recause.config import Config
from recause.errors import RecauseError
from recause.models.core.clicks import Clicks
from recause.models.core.model import DivergedError, Model
from recause.models.core.scorers import Scorer
from recause.search.space import stops
from recause.storage import Stored

Settings = dict[str, Any]

# Scores a fit, with one value for each fold or protocol that chooses its own settings. Higher is better.
Objective = Callable[[Scorer], np.ndarray]


class Validation(NamedTuple):
    """Clicks to train on, and the objective that scores the fit on other rows."""

    clicks: Clicks
    objective: Objective


class Trial(NamedTuple):
    """One configuration's settings and its validation scores."""

    settings: Settings
    scores: np.ndarray  # [choosers]


class Tried(Stored):
    """One worker's share of a search: some configurations, and the trials of each."""

    configs: list[Settings]
    trials: list[list[tuple[Settings, np.ndarray]]]


class Trials:
    """Fits and scores each configuration once.

    Args:
        validations: A trial's score is its mean over these.
        stop_early: Also score each fit at some earlier epochs, each of which counts as a trial.
        earlier: What other workers have fitted already.
    """

    def __init__(
        self,
        model: Model[Any],
        validations: Sequence[Validation],
        seed: int,
        stop_early: bool = False,
        earlier: Sequence[Tried] = (),
    ) -> None:
        self.model, self._validations, self._seed, self._stop_early = model, validations, seed, stop_early
        self.known: Mapping[Config, list[Trial]] = {
            model.config.parse(settings): [Trial(*trial) for trial in trials]
            for part in earlier
            for settings, trials in zip(part.configs, part.trials, strict=True)
        }
        self.done: dict[Config, list[Trial]] = {}
        self.latest_fit: Scorer | None = None  # on the first validation's clicks

    @property
    def all(self) -> list[Trial]:
        return [trial for trials in self.done.values() for trial in trials]

    def of(self, config: Config) -> list[Trial]:
        """Return a configuration's trials. One that diverges has only those from before it did."""
        if config not in self.done:
            self.done[config] = self.known[config] if config in self.known else self._fit(config)
        return self.done[config]

    def share(self, configs: Iterable[Config], part: int, parts: int) -> Tried:
        """Fit one of `parts` shares of the configurations that no earlier round has fitted."""
        share = [config for config in dict.fromkeys(configs) if config not in self.known][part::parts]
        return Tried(configs=[config.model_dump() for config in share], trials=list(map(self.of, share)))

    def all_diverged(self) -> RecauseError:
        return RecauseError(f"Every trial of {self.model.name} diverged. Lower learning_rate.")

    def _fit(self, config: Config) -> list[Trial]:
        settings, trials = config.model_dump(), []
        last = settings.get("epochs")
        scored = stops(settings["epochs"]) if self._stop_early else {last}
        fits = (self.model.train(clicks, config, self._seed) for clicks, _ in self._validations)
        with suppress(DivergedError):
            for epochs in zip(*fits, strict=True):
                if last is None or epochs[0].number in scored:
                    scorers = [epoch.scorer() for epoch in epochs]
                    pairs = zip(self._validations, scorers, strict=True)
                    scores = np.mean([objective(scorer) for (_, objective), scorer in pairs], axis=0, dtype=float)
                    trials.append(Trial(settings if last is None else {**settings, "epochs": epochs[0].number}, scores))
                    self.latest_fit = scorers[0]
        return trials
