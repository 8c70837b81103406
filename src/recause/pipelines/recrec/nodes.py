from typing import Any

import pandas as pd

from recause.data.log import Log
from recause.data.splits import HeldOut
from recause.experiments.crossfit import CrossFit, cross_fit
from recause.models.core.model import Model
from recause.search.sobol import choose_settings, try_part
from recause.search.task import Choices, SearchConfig, SearchTask
from recause.search.tpe import Tuned
from recause.search.trials import Tried


def search(
    log: Log,
    held_out: HeldOut,
    given: dict[str, Any],
    config: SearchConfig,
    tuned: Tuned | None,
    *parts: Tried,
    model: Model[Any],
) -> Choices:
    """Choose a model's settings for each fold, or take those from `tune` if they still apply.

    `given` holds the user's settings, and `parts` the trials that other nodes have already fitted.
    """
    task = SearchTask(log, held_out, config.metric)
    ready = _already_tuned(task, model, given, config, tuned)
    return ready or choose_settings(model, task, given, config.trials, parts)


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
    """Fit one part of a search round's trials, or none if the settings from `tune` still apply."""
    task = SearchTask(log, held_out, config.metric)
    if _already_tuned(task, model, given, config, tuned):
        return Tried(configs=[], trials=[])
    return try_part(model, task, given, config.trials, earlier, part, parts)


def _already_tuned(
    task: SearchTask, model: Model[Any], given: dict[str, Any], config: SearchConfig, tuned: Tuned | None
) -> Choices | None:
    ready = tuned.by_model.get(model.name) if tuned and config.use_tuned else None
    return ready if ready and ready.problem == task.digest(model, given) else None


def train(log: Log, held_out: HeldOut, choices: Choices, *, model: Model[Any], seed: int) -> CrossFit:
    """Fit the settings chosen for each fold, with one seed."""
    return cross_fit(model, SearchTask(log, held_out, choices.metric), choices, seed)


def list_settings(*searches: Choices) -> pd.DataFrame:
    """Tabulate the settings that each search chose for each fold."""
    return pd.concat([choices.describe() for choices in searches], ignore_index=True)
