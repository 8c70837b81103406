"""Studies that vary one thing and score the model again. The ReCRec paper's Figures 3, 4 and 8 to 10."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

import numpy as np
import pandas as pd

from recause.data.log import Log
from recause.data.semi_synthetic import SemiSyntheticConfig, semi_synthesise
from recause.data.splits import hold_out
from recause.evaluation.intervals import summarise
from recause.experiments.crossfit import UserMetrics, cross_fit, rank_test_rows
from recause.experiments.scoring import score_users
from recause.models.core.model import Model
from recause.models.recrec import CONTROL, Case
from recause.search.sobol import choose_settings
from recause.search.task import Choices, SearchConfig, SearchTask, cutoff_of

WHOLE = "nothing"


def _rank(model: Model[Any], task: SearchTask, choices: Choices, seeds: int) -> UserMetrics:
    fits = (cross_fit(model, task, choices, seed, with_curve=False) for seed in range(seeds))
    return UserMetrics.gathered([rank_test_rows(fit, task, [cutoff_of(task.metric)]) for fit in fits])


def vary_setting(
    model: Model[Any], task: SearchTask, choices: Choices, setting: str, levels: Sequence[float], seeds: int
) -> pd.DataFrame:
    """Score the model at each level of one setting, with the others as they were chosen for each fold."""
    results = {level: _rank(model, task, choices.with_settings(**{setting: level}), seeds) for level in levels}
    return _tabulate(choices.model, results, paired=True)


def ablate(model: Model[Any], task: SearchTask, given: Mapping[str, Any], budget: int, seeds: int) -> pd.DataFrame:
    """Score the model whole, without each case of eq. 10, and without any reasoning about exposure.

    Each variant gets its own search, so that it can compensate.
    """
    variants = {WHOLE: (model, given)}
    variants |= {case: (model, {**given, "without_case": case}) for case in get_args(Case)}
    shared = {key: value for key, value in given.items() if key in CONTROL.config.model_fields}
    variants["reasoning"] = CONTROL, shared
    results = {
        level: _rank(variant, task, choose_settings(variant, task, settings, budget), seeds)
        for level, (variant, settings) in variants.items()
    }
    return _tabulate(model.name, results, paired=True)


def vary_bias(
    ratings: Log,
    world: SemiSyntheticConfig,
    strengths: Sequence[float],
    model: Model[Any],
    given: Mapping[str, Any],
    search: SearchConfig,
    seeds: int,
) -> pd.DataFrame:
    """Score the model at each strength of exposure bias, each with a new world and a new search."""
    results = {}
    for strength in strengths:
        log, test_rows, truth = semi_synthesise(ratings, world.model_copy(update={"bias_strength": strength}))
        task = SearchTask(log, hold_out(log, test_rows, ["semi_synthetic"]), search.metric)
        choices = choose_settings(model, task, given, search.trials)
        fits = (cross_fit(model, task, choices, seed, with_curve=False) for seed in range(seeds))
        scored = [score_users(fit, log, task.held_out, [cutoff_of(search.metric)], truth) for fit in fits]
        results[strength] = UserMetrics.gathered(scored)
    return _tabulate(model.name, results, paired=False)


def _tabulate(model: str, results: Mapping[Any, UserMetrics], paired: bool) -> pd.DataFrame:
    """Summarise each level's metrics. If `paired`, `change` and its interval are against the first level."""
    first, tables = next(iter(results.values())), []
    for protocol in first.table["protocol"].unique():
        for level, result in results.items():
            values = result.values(protocol)
            stacked = np.stack(list(values.values()))
            labels = pd.DataFrame({"protocol": protocol, "model": model, "level": level, "metric": list(values)})
            table = labels.join(summarise(stacked))
            if paired:
                change = summarise(stacked - np.stack(list(first.values(protocol).values())))
                table[["change", "change_low", "change_high"]] = change[["mean", "ci_low", "ci_high"]]
            tables.append(table)
    return pd.concat(tables, ignore_index=True)
