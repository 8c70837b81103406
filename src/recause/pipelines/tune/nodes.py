from typing import Any

import pandas as pd

from recause.data.log import Log
from recause.data.splits import HeldOut
from recause.models.core.model import Model
from recause.pipelines.recrec.nodes import list_settings
from recause.search.task import Choices, SearchTask
from recause.search.tpe import Round, Tuned, choose_tuned, try_round


def try_some(
    log: Log,
    held_out: HeldOut,
    given: dict[str, Any],
    metric: str,
    *earlier: Round,
    model: Model[Any],
    numbers: range,
    part: int,
    parts: int,
) -> Round:
    """Fit one part of a tuning round's trials, given the `earlier` rounds."""
    return try_round(model, SearchTask(log, held_out, metric), given, earlier, numbers, part, parts)


def choose(
    log: Log, held_out: HeldOut, given: dict[str, Any], metric: str, *rounds: Round, model: Model[Any]
) -> Choices:
    """Choose a model's settings for each fold from all its tuning rounds."""
    return choose_tuned(model, SearchTask(log, held_out, metric), given, rounds)


def gather_models(*searches: Choices) -> tuple[Tuned, pd.DataFrame]:
    """Collect every model's tuned choices, and tabulate their settings."""
    return Tuned(by_model={choices.model: choices for choices in searches}), list_settings(*searches)
