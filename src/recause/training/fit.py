"""From a log to a recommender: search on held-out rows, check on others, calibrate, and fit on all."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from recause.data.columns import ID, ITEM, USER
from recause.data.log import Log
from recause.data.splits import split_log, split_random_rows
from recause.data.user_log.frames import Columns, Origin, log_from_frame, random_rows_of, with_features
from recause.data.user_log.names import USUAL, plain
from recause.devices import Device, computing_on
from recause.errors import RecauseError, suggest
from recause.evaluation.protocols import rank_among_rows
from recause.models import models
from recause.models.core.clicks import Clicks
from recause.models.core.model import Model
from recause.models.core.scorers import Scorer
from recause.search.clicks import MOST_CLICKS, SHARES, click_validations, recrec_axes
from recause.search.coordinate import Axes, coordinate_search, search_axes
from recause.search.trials import Settings, Trials, Validation
from recause.serving.check import CUTOFF, Check
from recause.serving.newcomers import padded, with_newcomers
from recause.serving.recommender import Recommender
from recause.training.calibrate import Calibration, calibrate_on_all, calibrate_on_held_out, can_calibrate
from recause.training.check import compare_with_popularity, reliability

# The default of `fit`: ReCRec-I with whatever the log has, such as impressions and features, and a search to suit it.
AUTO = replace(models["recrec-i"], name="auto")


def model_named(name: str) -> Model[Any]:
    if name not in (known := {AUTO.name: AUTO, **models.all}):
        raise RecauseError(f"Unknown model '{name}'. {suggest(name, known)}")
    return known[name]


def _axes(model: Model[Any], clicks: Clicks, given: Settings) -> Axes:
    return search_axes(model, given, recrec_axes(clicks) if model is AUTO else None)


def fit(
    log: pd.DataFrame,
    *,
    user: str = "user",
    item: str = "item",
    label: str | None = None,
    threshold: float | None = None,
    user_features: pd.DataFrame | None = None,
    item_features: pd.DataFrame | None = None,
    random_rows: pd.DataFrame | None = None,
    model: str = AUTO.name,
    seed: int = 0,
    device: Device = "cpu",
    **hyperparameters: Any,
) -> Recommender:
    """Learn preferences from a log. `user`, `item` and `label` name its columns.

    Without `label`, every row is a click. With it, the rows are impressions and it says which were clicked; with
    `threshold` too, it holds ratings. Each table of features has the user or item column. `random_rows` are
    randomly exposed rows with the log's columns, which choose settings and are not trained on.

    Hyperparameters that are left out, or given as a list, are searched for. Passing a result's `settings`
    repeats its fit without a search.
    """
    columns = random_columns = Columns.parse({"user": user, "item": item, "label": label, "threshold": threshold})
    if random_rows is not None and label not in getattr(log, "columns", [label]):
        columns = Columns(user=user, item=item)  # only clicks were logged
    indexed = log_from_frame(log, columns)
    unused = [name for name in log.columns if plain(name) in USUAL["label"] and name not in (user, item)]
    if label is None and unused and log[unused[0]].nunique() > 1:
        warnings.warn(f"Every row counts as a click, whatever its {unused[0]!r}. Pass label= to use it.", stacklevel=2)
    for kind, table, name in ((USER, user_features, user), (ITEM, item_features, item)):
        if table is not None:
            indexed = with_features(indexed, kind, table, name)
    random = None if random_rows is None else random_rows_of(indexed, random_rows, random_columns)
    with computing_on(device):
        return fit_log(indexed, Origin(columns=columns, random_rows=random), model, seed, hyperparameters)


class _Found(NamedTuple):
    settings: Settings
    calibration: Calibration | None = None
    check: Check | None = None


def fit_log(whole: Log, origin: Origin, name: str, seed: int, given: Mapping[str, Any]) -> Recommender:
    if not isinstance(seed, Integral) or not 0 <= seed < 2**63:
        raise RecauseError(f"seed must be a whole number from 0 up, not {seed!r}.")
    model, given, seed, log = model_named(name), dict(given), int(seed), whole.without_newcomers()
    repeats, known = "calibration" in given, given.pop("calibration", None)  # `settings` has it, to spare a fit
    clicks = Clicks.from_log(log)
    axes = _axes(model, clicks, given)
    start = {key: axis.start for key, axis in axes.items()}
    if all(len(axis.values) == 1 for axis in axes.values()) and (repeats or not model.config.model_fields):
        found = _Found(start, Calibration.parse(known, "calibration") if known else None)
    else:
        found = _search(model, clicks, origin.random_rows, given, seed) or _Found(start)

    config = model.config.parse(found.settings)
    scorer = model.fit(clicks, config, seed)
    calibration = found.calibration if can_calibrate(scorer) else None
    if calibration and found.check:
        calibration = calibrate_on_all(calibration, scorer, clicks)
    settings = {"model": name, "seed": seed, **config.model_dump()}
    return Recommender(
        settings={**settings, "calibration": calibration and calibration.model_dump()},
        columns=origin.columns,
        users=whole.users[[ID]],
        items=whole.items[[ID]],
        scorer=with_newcomers(calibration.applied(scorer) if calibration else scorer, log, whole),
        clicked=padded(clicks.lists, whole.shape),
        shown=padded(clicks.shown.lists, whole.shape) if clicks.impressions else None,
        counts=whole.counts | {"Repeats of a pair, which counts once": len(log.rows) - len(clicks.shown)},
        check=found.check,
    )


def _search(model: Model[Any], clicks: Clicks, random_rows: Log | None, given: Settings, seed: int) -> _Found | None:
    """None if there are too few rows to hold any out."""
    log, rng, are_random = clicks.log, np.random.default_rng(seed), random_rows is not None
    assert log is not None
    if min(log.shape) < 2:
        raise RecauseError("The log has one user or one item, so there are no tastes to learn.")
    split = split_random_rows(log, random_rows, rng) if random_rows else split_log(log, SHARES, MOST_CLICKS, rng)
    if not split.has_clicks:
        return None

    def by_random_rows(scorer: Scorer) -> np.ndarray:
        return rank_among_rows(scorer, split.validation, [CUTOFF])[1][f"ndcg_at_{CUTOFF}"].mean(keepdims=True)

    validations = [Validation(clicks, by_random_rows)] if are_random else click_validations(split, rng)
    training = validations[0].clicks
    settings, scorer, trials = coordinate_search(Trials(model, validations, seed), _axes(model, training, given))
    calibration = calibrate_on_held_out(scorer, clicks, split.validation, are_random) if can_calibrate(scorer) else None
    scorer = calibration.applied(scorer) if calibration else scorer
    check = Check(
        comparison=compare_with_popularity(scorer, training, split.validation, split.test, are_random),
        reliability=reliability(scorer, split.test) if calibration and calibration.basis != "exposure prior" else None,
        trials=trials,
    )
    return _Found(settings, calibration, check)
