"""Trying settings. Every model gets the same number of trials, at the same points of its own space."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from torch.quasirandom import SobolEngine

from recause.config import Config
from recause.devices import computing_on
from recause.errors import RecauseError
from recause.evaluation.space import SearchSpace, stops
from recause.models.core.clicks import Clicks
from recause.models.core.model import DivergedError
from recause.models.core.scorers import Scorer

Settings = dict[str, Any]

# Scores a fit once for each chooser, such as a fold, and higher is better.
Judge = Callable[[Scorer], np.ndarray]

DEFAULT_TRIALS = 32
_MOST_SEARCHED = 32
_NEIGHBOURHOOD = 0.4  # the width of the second round's box, as a share of each range


class Trial(NamedTuple):
    settings: Settings
    scores: np.ndarray  # [choosers]


class Trials:
    """Fits each config once, and judges it at each stop. Those in `known` were fitted elsewhere."""

    def __init__(
        self,
        space: SearchSpace,
        clicks: Clicks,
        seed: int,
        judge: Judge,
        known: Mapping[Config, list[Trial]] | None = None,
    ) -> None:
        self.known = known or {}
        self.space, self._clicks, self._seed, self._judge = space, clicks, seed, judge
        self._done: dict[Config, list[Trial]] = {}

    @property
    def all(self) -> list[Trial]:
        return [trial for trials in self._done.values() for trial in trials]

    def of(self, config: Config) -> list[Trial]:
        """A config that diverges keeps only the stops that it reached."""
        if config in self.known:
            self._done[config] = self.known[config]
        if config not in self._done:
            trials = self._done[config] = []
            settings = config.model_dump()
            last = settings.get("epochs")
            judged = stops(settings["epochs"]) if self.space.may_stop_early else {last}
            with suppress(DivergedError):
                for epoch in self.space.model.train(self._clicks, config, self._seed):
                    if last is None or epoch.number in judged:
                        stopped = settings if last is None else {**settings, "epochs": epoch.number}
                        trials.append(Trial(stopped, self._judge(epoch.scorer())))
        return self._done[config]


@cache
def _points(budget: int) -> list[np.ndarray]:
    with computing_on("cpu"):
        return np.split(SobolEngine(_MOST_SEARCHED, scramble=True, seed=0).draw(budget).numpy(), [(budget + 1) // 2])


def _tried(trials: Trials, points: np.ndarray) -> list[tuple[np.ndarray, Trial]]:
    return [(point, trial) for point in points for trial in trials.of(trials.space.config_at(point.tolist()))]


def first_round(budget: int) -> np.ndarray:
    """Half of the budget, over the whole space."""
    return _points(budget)[0]


def second_rounds(trials: Trials, budget: int) -> list[np.ndarray]:
    """For each chooser, the other half, around its best of the first round."""
    tried = _tried(trials, first_round(budget))
    if not tried:
        raise RecauseError(f"Every trial of {trials.space.model.name} diverged. Lower learning_rate.")
    winners = np.stack([trial.scores for _, trial in tried]).argmax(0)
    return [np.clip(tried[winner][0] + _NEIGHBOURHOOD * (_points(budget)[1] - 0.5), 0, 1) for winner in winners]


def search(trials: Trials, budget: int) -> list[Trial]:
    """Each chooser's best. It never picks from another's second round, since where that lies depends on the other."""
    best = []
    for chooser, near in enumerate(second_rounds(trials, budget)):
        own = _tried(trials, np.concatenate([first_round(budget), near]))
        best.append(max(own, key=lambda pair: pair[1].scores[chooser])[1])
    return best
