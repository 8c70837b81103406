"""A short search for ReCRec's settings that needs only a log: its held-out clicks score the trials."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from recause.data.columns import CLICK
from recause.data.splits import Split, split_log
from recause.errors import RecauseError
from recause.evaluation.validation import ClickObjective
from recause.models.core.clicks import Clicks
from recause.models.core.model import Model
from recause.models.recrec import nonclick_ratio_for
from recause.search.coordinate import Axes, coordinate_search, search_axes
from recause.search.space import SearchAxis
from recause.search.trials import Settings, Trials, Validation

SHARES = (0.1, 0.05)  # of the rows: to choose settings and calibrate, and to check
MOST_CLICKS = 10_000

_ENOUGH_CLICKS, _MOST_SPLITS = 2000, 6


def recrec_axes(clicks: Clicks) -> Axes:
    """Return axes that suit this log, the most important first. They use its impressions, grades and features."""
    axes = {
        "dimension": SearchAxis([4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128], 16, stride=2),
        "regularization": SearchAxis([0.06, 0.1, 0.14, 0.2, 0.27, 0.36, 0.47, 0.6, 0.75, 0.95], 0.36),
    }
    if clicks.impressions:
        axes["impression_weight"] = SearchAxis([0.05, 0.15, 0.3, 0.6, 1.0], 0.3)
        if not clicks.impressions.grade.equal(clicks.impressions.clicked):
            axes["reward_share"] = SearchAxis([0.0, 0.5, 1.0], 0.5)
    else:
        axes["popularity_power"] = SearchAxis([0.1, 0.2, 0.35, 0.5], 0.35)
    if clicks.item_features or clicks.user_features:
        axes["feature_share"] = SearchAxis([0.0, 0.2, 0.4, 0.6], 0.4)
    if clicks.item_features:
        axes["feature_scale"] = SearchAxis([0.0, 0.7, 1.4], 0.0)
    ratio = nonclick_ratio_for(clicks)
    quick = {"nonclick_ratio": ratio, "bias_regularization": 3, "activity_power": 1, "learning_rate": 1, "epochs": 24}
    return axes | {key: SearchAxis.fixed(value) for key, value in quick.items()}


def click_validations(split: Split, rng: np.random.Generator) -> list[Validation]:
    """Validate on the split's held-out clicks. Few of them are noisy, so a small log is split several more times."""
    count = min(_MOST_SPLITS, math.ceil(_ENOUGH_CLICKS / split.validation[CLICK].sum()))
    splits = [split]
    with suppress(RecauseError):  # too few rows are left to split
        splits += [split_log(split.training, (SHARES[0], 0), MOST_CLICKS, rng) for _ in range(count - 1)]
    trainings = [(Clicks.from_log(part.training), part.validation) for part in splits if part.has_clicks]
    return [Validation(clicks, ClickObjective("logged_weighted", clicks, rows)) for clicks, rows in trainings]


def settings_from_clicks(model: Model[Any], clicks: Clicks, given: Settings, budget: int, seed: int) -> Settings:
    """Choose a ReCRec model's settings by coordinate search along `recrec_axes`."""
    assert clicks.log is not None
    rng = np.random.default_rng(seed)
    split = split_log(clicks.log, (SHARES[0], 0), MOST_CLICKS, rng)
    if not split.has_clicks:
        raise RecauseError("The log has too few clicks to hold any out.")
    validations = click_validations(split, rng)
    axes = search_axes(model, given, recrec_axes(validations[0].clicks))
    return coordinate_search(Trials(model, validations, seed), axes, budget).settings
