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
from recause.data.splits import Split, split_log, split_random_rows
from recause.data.user_log.embeddings import with_embeddings
from recause.data.user_log.frames import Origin, fitted_to, log_from_frame, random_rows_of, with_features
from recause.data.user_log.names import USUAL, is_rating, plain
from recause.data.user_log.roles import Columns
from recause.devices import Device, computing_on
from recause.errors import RecauseError, suggest
from recause.evaluation.protocols import rank_among_rows
from recause.models import models
from recause.models.core.clicks import Clicks
from recause.models.core.model import Model
from recause.models.core.scorers import Scorer
from recause.ranking.two_stage import Signals, TwoStage
from recause.search.clicks import MOST_CLICKS, SHARES, click_validations, recrec_axes
from recause.search.coordinate import Axes, coordinate_search, search_axes
from recause.search.trials import Settings, Trials, Validation
from recause.serving.check import CUTOFF, Check
from recause.serving.recommender import Question, Recommender
from recause.serving.requests import require_choice
from recause.signals.core.events import Clock
from recause.training.calibrate import Calibration, calibrate_on_all, calibrate_on_held_out, can_calibrate
from recause.training.check import compare_with_popularity, reliability, with_best_question
from recause.training.rows import TrainingRows
from recause.training.two_stage import fit_rankers, in_order, past_of

# The default of `fit`: ReCRec-I with whatever the log has, and on top of it a ranker if the log has times or an order.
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
    time: str | None = None,
    day_first: bool | None = None,
    order: str | None = None,
    event: str | None = None,
    weights: Mapping[Any, float] | None = None,
    weight: str | None = None,
    user_features: pd.DataFrame | None = None,
    item_features: pd.DataFrame | None = None,
    text_model: str | None = None,
    random_rows: pd.DataFrame | None = None,
    by: Question | None = None,
    model: str = AUTO.name,
    seed: int = 0,
    device: Device = "cpu",
    **hyperparameters: Any,
) -> Recommender:
    """Learn from a log what each user prefers and, if it has times or an order, what they will take next.

    Hyperparameters that are left out, or given as a list, are searched for. Passing a result's `settings`
    repeats its fit without a search.

    Args:
        user: The column of users' ids.
        item: The column of items' ids.
        label: The column that says which rows were clicked. Without it, every row is a click.
        threshold: Makes `label` a rating, of which this or more is a click.
        time: The column of times. `day_first` settles dates such as 01/02/2024.
        order: For a log without times, the column that orders each user's rows.
        event: The column of event types, such as view, cart and purchase.
        weights: Each event type's weight. 0 is no click, and below 0 a dislike.
        weight: The column that says how much each row counts, such as a quantity.
        user_features: A table with the user column and any others.
        item_features: The same for items. It may hold categories, numbers, text and vectors, and new items.
        text_model: A sentence-embedding model for the items' text, by its name on huggingface.co or its folder.
        random_rows: Randomly exposed rows with the log's columns. They choose settings, and are not trained on.
        by: The question to answer by default: `preference`, `click` or `next`.
    """
    roles: dict[str, Any] = {
        "user": user,
        "item": item,
        "label": label,
        "threshold": threshold,
        "time": time,
        "day_first": day_first,
    }
    roles |= {"order": order, "event": event, "weights": weights, "weight": weight}
    columns = Columns.parse(roles)
    if random_rows is not None and label not in getattr(log, "columns", [label]):
        columns = Columns.parse(roles | {"label": None, "threshold": None})  # only clicks were logged
    columns = fitted_to(columns, log)
    indexed = log_from_frame(log, columns)
    unused = [
        name
        for name in log.columns
        if (plain(name) in USUAL["label"] or is_rating(name)) and name not in (user, item, event, weight)
    ]
    if label is None and event is None and unused and log[unused[0]].nunique() > 1:
        warnings.warn(f"Every row counts as a click, whatever its {unused[0]!r}. Pass label= to use it.", stacklevel=2)
    for kind, table, name in ((USER, user_features, user), (ITEM, item_features, item)):
        if table is not None:
            indexed = with_features(indexed, kind, table, name)
    random = None if random_rows is None else random_rows_of(indexed, random_rows, Columns.parse(roles))
    with computing_on(device):
        indexed = with_embeddings(indexed, text_model) if text_model else indexed
        given = hyperparameters | {"by": by, "text_model": text_model}
        return fit_log(indexed, Origin(columns=columns, random_rows=random), model, seed, given)


class _Found(NamedTuple):
    settings: Settings
    calibration: Calibration | None = None
    check: Check | None = None
    random_split: Split | None = None


def fit_log(
    whole: Log,
    origin: Origin,
    name: str,
    seed: int,
    given: Mapping[str, Any],
    two_stage: TwoStage | None = None,
    is_update: bool = False,
) -> Recommender:
    """Fit a recommender on a log that has been read.

    Args:
        given: Hyperparameters, and any of the other keys of a recommender's `settings`.
        two_stage: Signals and a ranker that were fitted on this log already. `auto` otherwise fits them if needed.
        is_update: The log extends the one that `given` was calibrated on, so no rows are held out to do it again.
    """
    if not isinstance(seed, Integral) or not 0 <= seed < 2**63:
        raise RecauseError(f"seed must be a whole number from 0 up, not {seed!r}.")
    model, given, seed = model_named(name), dict(given), int(seed)
    by, text_model = given.pop("by", None), given.pop("text_model", None)
    require_choice("by", by or "next", Question)
    if by == "next" and model is not AUTO:
        raise RecauseError(f"Only the model auto answers by='next', and not {name}.")
    has_ranker = model is AUTO and (by == "next" or Clock.of(whole).kind != "none")
    whole = in_order(whole) if has_ranker else whole

    trained = TrainingRows.of(whole, without_crawlers=model is AUTO)
    repeats, known = "calibration" in given, given.pop("calibration", None)  # `settings` has it, to spare a fit
    axes = _axes(model, trained.clicks, given)
    start = {key: axis.start for key, axis in axes.items()}
    random = origin.random_rows and origin.random_rows.subset(trained.users, trained.items)
    is_fixed = all(len(axis.values) == 1 for axis in axes.values()) and (repeats or not model.config.model_fields)
    found = (None if is_fixed else _search(model, trained.clicks, random, given, seed)) or _Found(start)

    config = model.config.parse(found.settings)
    scorer = model.fit(trained.clicks, config, seed)
    calibration = found.calibration if can_calibrate(scorer) else None
    if is_fixed and can_calibrate(scorer):
        calibration = Calibration.parse(known, "calibration") if known else None
        if not (is_update or (calibration and calibration.suits(trained.clicks))):
            calibration = (_search(model, trained.clicks, random, given, seed) or found).calibration
    if calibration:
        calibration = calibrate_on_all(calibration, scorer, trained.clicks)
    served = trained.widen(calibration.applied(scorer) if calibration else scorer)
    random_rows = found.random_split and [trained.in_whole(rows) for rows in found.random_split[1:]]
    counts = whole.counts | trained.counts
    del trained  # the second stage needs its memory

    if has_ranker and not two_stage:
        past = past_of(whole, origin.columns.threshold, seed)
        signals = Signals.fit(past)
        two_stage = TwoStage(signals=signals, rankers=fit_rankers(signals, past))
    settings = {"model": name, "seed": seed, "by": by or ("next" if two_stage else "preference"), **config.model_dump()}
    settings |= {"calibration": calibration and calibration.model_dump()} | (
        {"text_model": text_model} if text_model else {}
    )
    recommender = Recommender(
        settings=settings,
        columns=origin.columns,
        users=whole.users[[ID]],
        items=whole.items[[ID]],
        **served,
        counts=counts,
        check=_with_next(found.check, two_stage),
        log=whole,
        two_stage=two_stage,
    )
    return with_best_question(recommender, *random_rows) if random_rows and model is AUTO and not by else recommender


def _with_next(check: Check | None, two_stage: TwoStage | None) -> Check | None:
    """Put the ranker's comparison first in the check."""
    if not two_stage or two_stage.rankers.comparison.empty:
        return check
    if not check:
        return Check(comparison=two_stage.rankers.comparison, reliability=None, trials=pd.DataFrame())
    tables = [table for table in (two_stage.rankers.comparison, check.comparison) if len(table)]
    return check.model_copy(update={"comparison": pd.concat(tables, ignore_index=True)})


def _search(model: Model[Any], clicks: Clicks, random_rows: Log | None, given: Settings, seed: int) -> _Found | None:
    """Choose settings, calibrate and check on held-out rows. None if there are too few rows to hold any out."""
    log, rng, are_random = clicks.log, np.random.default_rng(seed), random_rows is not None
    assert log is not None
    if min(log.shape) < 2:
        raise RecauseError("The log has one user or one item, so there are no tastes to learn.")
    if not are_random and clicks.shown.per_user.max() < 2 and (clicks.user_features or clicks.item_features):
        return None  # the features are all that there is to learn from
    split = split_random_rows(log, random_rows, rng) if random_rows else split_log(log, SHARES, MOST_CLICKS, rng)
    if not split.has_clicks:
        return None

    def by_random_rows(scorer: Scorer) -> np.ndarray:
        return rank_among_rows(scorer, split.validation, [CUTOFF])[1][f"ndcg_at_{CUTOFF}"].mean(keepdims=True)

    validations = [Validation(clicks, by_random_rows)] if are_random else click_validations(split, rng)
    training = validations[0].clicks
    settings, scorer, trials = coordinate_search(Trials(model, validations, seed), _axes(model, training, given))
    held, tested = split.validation, split.test
    if are_random or clicks.impressions:  # a probability is that of one showing
        held, tested = ((random_rows or log).showings(rows) for rows in (held, tested))
    calibration = calibrate_on_held_out(scorer, clicks, held, are_random) if can_calibrate(scorer) else None
    scorer = calibration.applied(scorer) if calibration else scorer
    check = Check(
        comparison=compare_with_popularity(scorer, training, split.validation, split.test, are_random),
        reliability=reliability(scorer, tested) if calibration and calibration.basis != "exposure prior" else None,
        trials=trials,
    )
    return _Found(settings, calibration, check, split if are_random else None)
