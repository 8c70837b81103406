from collections.abc import Callable
from typing import Any

import pandas as pd
from optuna.storages import BaseStorage

from recause.data.log import Log
from recause.data.splits import HeldOut
from recause.evaluation.choices import Choices, Problem
from recause.evaluation.tuning import TuneConfig, Tuned, tune_settings
from recause.models import models
from recause.pipelines.recrec.nodes import list_settings


def tune(
    log: Log,
    held_out: HeldOut,
    given: dict[str, Any],
    metric: str,
    config: TuneConfig,
    journal: Callable[[str], BaseStorage],
    *,
    model: str,
) -> Choices:
    return tune_settings(models[model], Problem(log, held_out, metric), given, config.trials, journal)


def gather_models(*searches: Choices) -> tuple[Tuned, pd.DataFrame]:
    return Tuned(by_model={choices.model: choices for choices in searches}), list_settings(*searches)
