from typing import Any

import pandas as pd

from recause.data.log import Log
from recause.data.semi_synthetic import SemiSyntheticConfig
from recause.data.splits import HeldOut
from recause.experiments import exposure, sweeps
from recause.experiments.crossfit import CrossFit
from recause.models.core.model import Model
from recause.search.task import Choices, SearchConfig, SearchTask


def vary_setting(
    log: Log, held_out: HeldOut, choices: Choices, levels: list[float], seeds: int, *, model: Model[Any], setting: str
) -> pd.DataFrame:
    return sweeps.vary_setting(model, SearchTask(log, held_out, choices.metric), choices, setting, levels, seeds)


def ablate(
    log: Log, held_out: HeldOut, given: dict[str, Any], search: SearchConfig, seeds: int, *, model: Model[Any]
) -> pd.DataFrame:
    return sweeps.ablate(model, SearchTask(log, held_out, search.metric), given, search.trials, seeds)


def vary_bias(
    ratings: Log,
    world: SemiSyntheticConfig,
    strengths: list[float],
    given: dict[str, Any],
    search: SearchConfig,
    seeds: int,
    *,
    model: Model[Any],
) -> pd.DataFrame:
    return sweeps.vary_bias(ratings, world, strengths, model, given, search, seeds)


def analyse_exposure(log: Log, held_out: HeldOut, *fits: CrossFit) -> pd.DataFrame:
    return exposure.analyse_exposure(held_out.training(log), fits)
