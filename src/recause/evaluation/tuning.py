"""A longer search with Optuna. Each chooser has its own study, so no fold's test rows steer its own search."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import optuna
from optuna.storages import BaseStorage
from optuna.trial import FrozenTrial, TrialState
from pydantic import Field

from recause.config import Config
from recause.errors import RecauseError
from recause.evaluation.choices import Choices, Problem
from recause.evaluation.search import Trial, Trials
from recause.models.core.model import Model, Range
from recause.storage import Stored

_DIVERGED = -1.0  # below any score


class TuneConfig(Config):
    trials: int = Field(60, ge=1, le=100_000, description="For each model and fold")


class Tuned(Stored):
    by_model: dict[str, Choices]


def tune_settings(
    model: Model[Any], problem: Problem, given: Mapping[str, Any], budget: int, storage: Callable[[str], BaseStorage]
) -> Choices:
    """`storage(name)` keeps finished trials, so a later call goes on from them and ends where one call would."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    trials = problem.trials(model, given)
    journal = storage(f"{model.name}-{problem.digest(model, given)}")
    best = []
    tried: dict[str, Trial] = {}
    for chooser in range(problem.choosers_per_protocol * len(problem.held_out.rows)):
        study = optuna.create_study(storage=journal, study_name=str(chooser), direction="maximize", load_if_exists=True)
        for number in range(len(_finished(study)), budget):
            study.sampler = optuna.samplers.TPESampler(seed=number, constant_liar=False)
            _try_one(study, trials, chooser)
        own = [
            Trial(done.user_attrs["settings"], np.array(done.user_attrs["scores"]))
            for done in _finished(study)[:budget]
            if done.value != _DIVERGED
        ]
        if not own:
            raise RecauseError(f"Every trial of {model.name} diverged. Lower learning_rate.")
        best.append(max(own, key=lambda trial: trial.scores[chooser]))
        tried |= {repr(trial.settings): trial for trial in own}
    return problem.choices(model, given, f"{budget} Optuna trials", best, list(tried.values()))


def _finished(study: optuna.Study) -> list[FrozenTrial]:
    return study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])


def _try_one(study: optuna.Study, trials: Trials, chooser: int) -> None:
    """Optuna proposes a place in each range or list of the space."""
    asked = study.ask()
    point = [
        asked.suggest_float(key, 0, 1)
        if isinstance(options, Range)
        else (asked.suggest_categorical(key, range(len(options))) + 0.5) / len(options)
        for key, options in trials.space.options.items()
    ]
    best = max(trials.of(trials.space.config_at(point)), key=lambda trial: trial.scores[chooser], default=None)
    if best:
        asked.set_user_attr("settings", best.settings)
        asked.set_user_attr("scores", best.scores.tolist())
    study.tell(asked, float(best.scores[chooser]) if best else _DIVERGED)
