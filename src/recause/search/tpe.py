"""A longer search with Optuna's TPE sampler.

Each chooser (a fold or a protocol) has its own study, so no fold's test rows steer its search. Trials are proposed a
round at a time, from the results of the earlier rounds, so that a round's can be fitted at once.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from pydantic import Field, model_validator

from recause.config import Config
from recause.models.core.model import Model, Range
from recause.search.space import SearchSpace
from recause.search.task import Choices, SearchTask
from recause.search.trials import Trial, Trials, Tried
from recause.storage import Stored

_DIVERGED = -1.0  # below any score
_MOST_ROUNDS = 100


class TuneConfig(Config):
    trials: int = Field(60, ge=1, le=100_000, description="For each model and fold")
    trials_per_round: int = Field(10, ge=1)

    @model_validator(mode="after")
    def _few_rounds(self) -> Self:
        if len(self.rounds) > _MOST_ROUNDS:
            raise ValueError(f"that makes over {_MOST_ROUNDS} rounds. Raise trials_per_round.")
        return self

    @property
    def rounds(self) -> list[range]:
        """The numbers of each round's trials."""
        size = self.trials_per_round
        return [range(first, min(first + size, self.trials)) for first in range(0, self.trials, size)]


class Round(Tried):
    """One worker's share of a round's trials, with all of the round's proposals."""

    proposals: dict[str, list[dict[str, int | float]]]  # by trial number, then by chooser


class Tuned(Stored):
    """The settings that `tune` chose for each model."""

    by_model: dict[str, Choices]


def try_round(
    model: Model[Any],
    task: SearchTask,
    given: Mapping[str, Any],
    earlier: Sequence[Round],
    numbers: range,
    part: int,
    parts: int,
) -> Round:
    """Propose the trials with these `numbers`, and fit one of `parts` shares of them.

    The search's outcome depends on neither `parts` nor how many rounds follow.
    """
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space = SearchSpace(model, given)
    trials = task.trials(space, earlier)
    places: dict[str, BaseDistribution] = {
        key: FloatDistribution(0, 1) if isinstance(options, Range) else CategoricalDistribution(range(len(options)))
        for key, options in space.options.items()
    }
    proposals: dict[str, list[dict[str, Any]]] = {str(number): [] for number in numbers}
    for chooser in range(task.choosers):
        study = optuna.create_study(direction="maximize")
        for proposal, best in _history(trials, space, earlier, chooser):
            value = float(best.scores[chooser]) if best else _DIVERGED
            study.add_trial(optuna.trial.create_trial(params=proposal, distributions=places, value=value))
        for number in numbers:  # the liar keeps a proposal away from the round's earlier ones
            study.sampler = optuna.samplers.TPESampler(seed=number, constant_liar=True)
            proposals[str(number)].append(study.ask(places).params)
    configs = (_config(space, proposal) for by_chooser in proposals.values() for proposal in by_chooser)
    return Round(**dict(trials.share(configs, part, parts)), proposals=proposals)


def choose_tuned(model: Model[Any], task: SearchTask, given: Mapping[str, Any], rounds: Sequence[Round]) -> Choices:
    """Pick each chooser's best trial from the finished rounds."""
    space = SearchSpace(model, given)
    trials, best = task.trials(space, rounds), []
    tried: dict[str, Trial] = {}
    for chooser in range(task.choosers):
        history = _history(trials, space, rounds, chooser)
        if not (finished := [trial for _, trial in history if trial]):
            raise trials.all_diverged()
        best.append(max(finished, key=lambda trial: trial.scores[chooser]))
        tried |= {repr(trial.settings): trial for trial in finished}
    return task.choices(model, given, f"{len(history)} Optuna trials", best, list(tried.values()))


def _history(
    trials: Trials, space: SearchSpace, rounds: Sequence[Round], chooser: int
) -> list[tuple[dict[str, Any], Trial | None]]:
    """Return the chooser's proposals in order, each with its best stopping point, or None if it diverged."""
    proposals = {number: by_chooser[chooser] for part in rounds for number, by_chooser in part.proposals.items()}
    return [
        (proposal, max(trials.of(_config(space, proposal)), key=lambda trial: trial.scores[chooser], default=None))
        for proposal in proposals.values()
    ]


def _config(space: SearchSpace, proposal: Mapping[str, Any]) -> Config:
    """Build the config of a proposal, which has a place in each range and an index into each list."""
    options = space.options.items()
    return space.config_at(
        [proposal[key] if isinstance(values, Range) else (proposal[key] + 0.5) / len(values) for key, values in options]
    )
