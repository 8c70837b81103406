from typing import Any

import pandas as pd

from recause.data.log import Log
from recause.data.splits import HeldOut
from recause.evaluation.choices import Choices, Problem, SearchConfig, choose_settings
from recause.evaluation.crossfit import CrossFit, cross_fit
from recause.evaluation.parts import Tried, try_part
from recause.evaluation.tuning import Tuned
from recause.models.core.model import Model


def search(
    log: Log,
    held_out: HeldOut,
    given: dict[str, Any],
    config: SearchConfig,
    tuned: Tuned | None,
    *parts: Tried,
    model: Model[Any],
) -> Choices:
    problem = Problem(log, held_out, config.metric)
    ready = _already_tuned(problem, model, given, config, tuned)
    return ready or choose_settings(model, problem, given, config.trials, parts)


def try_some(
    log: Log,
    held_out: HeldOut,
    given: dict[str, Any],
    config: SearchConfig,
    tuned: Tuned | None,
    *earlier: Tried,
    model: Model[Any],
    part: int,
    parts: int,
) -> Tried:
    problem = Problem(log, held_out, config.metric)
    if _already_tuned(problem, model, given, config, tuned):
        return Tried(configs=[], trials=[])
    return try_part(problem.trials(model, given, earlier), config.trials, part, parts)


def _already_tuned(
    problem: Problem, model: Model[Any], given: dict[str, Any], config: SearchConfig, tuned: Tuned | None
) -> Choices | None:
    ready = tuned.by_model.get(model.name) if tuned and config.use_tuned else None
    return ready if ready and ready.problem == problem.digest(model, given) else None


def train(log: Log, held_out: HeldOut, choices: Choices, *, model: Model[Any], seed: int) -> CrossFit:
    return cross_fit(model, Problem(log, held_out, choices.metric), choices, seed)


def list_settings(*searches: Choices) -> pd.DataFrame:
    return pd.concat([choices.describe() for choices in searches], ignore_index=True)
