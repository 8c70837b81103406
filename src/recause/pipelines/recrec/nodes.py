from typing import Any

import pandas as pd

from recause.data.log import Log
from recause.data.splits import HeldOut
from recause.evaluation.choices import Choices, Problem, SearchConfig, choose_settings
from recause.evaluation.crossfit import CrossFit, cross_fit
from recause.evaluation.tuning import Tuned
from recause.models import models


def search(
    log: Log, held_out: HeldOut, given: dict[str, Any], config: SearchConfig, tuned: Tuned | None, *, model: str
) -> Choices:
    problem = Problem(log, held_out, config.metric)
    ready = tuned.by_model.get(model) if tuned and config.use_tuned else None
    if ready and ready.problem == problem.digest(models[model], given):
        return ready
    return choose_settings(models[model], problem, given, config.trials)


def train(log: Log, held_out: HeldOut, choices: Choices, *, seed: int) -> CrossFit:
    return cross_fit(models[choices.model], Problem(log, held_out, choices.metric), choices, seed)


def list_settings(*searches: Choices) -> pd.DataFrame:
    return pd.concat([choices.describe() for choices in searches], ignore_index=True)
