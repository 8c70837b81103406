from typing import Any

import pandas as pd

from recause.data.log import Log
from recause.data.splits import HeldOut
from recause.evaluation.crossfit import Choices, CrossFit, SearchConfig, choose_settings, cross_fit
from recause.models import models
from recause.models.core.clicks import Clicks


def search(log: Log, held_out: HeldOut, given: dict[str, Any], config: SearchConfig, *, model: str) -> Choices:
    return choose_settings(models[model], Clicks.from_log(log), held_out, given, config)


def train(log: Log, held_out: HeldOut, choices: Choices, *, seed: int) -> CrossFit:
    return cross_fit(models[choices.model], Clicks.from_log(log), held_out, choices, seed)


def list_settings(*searches: Choices) -> pd.DataFrame:
    return pd.concat([choices.describe() for choices in searches], ignore_index=True)
