"""From a DataFrame of clicks to a recommender."""

from typing import Any

import pandas as pd

from recause.data.columns import ID
from recause.data.frames import log_from_frame
from recause.errors import RecauseError
from recause.evaluation.search import DEFAULT_TRIALS
from recause.evaluation.validation import settings_from_clicks
from recause.models import models
from recause.models.core.clicks import Clicks
from recause.serving.recommender import Recommender


def fit(
    log: pd.DataFrame,
    *,
    user: str = "user",
    item: str = "item",
    label: str | None = None,
    model: str = "recrec-f",
    seed: int = 0,
    **hyperparameters: Any,
) -> Recommender:
    """Learn preferences from a log. `user`, `item` and `label` name its columns.

    Without `label`, every row is a click. Hyperparameters that are left out, or given as a list, are searched
    for on held-out clicks. Passing a result's `settings` repeats its fit without a search.
    """
    if not isinstance(seed, int) or not 0 <= seed < 2**63:
        raise RecauseError(f"seed must be a whole number from 0 up, not {seed!r}.")
    chosen = models[model]
    indexed = log_from_frame(log, user, item, label)
    clicks = Clicks.from_log(indexed)
    settings = settings_from_clicks(chosen, clicks, hyperparameters, DEFAULT_TRIALS, seed)
    return Recommender(
        settings={"model": model, "seed": seed, **settings},
        user_column=user,
        item_column=item,
        users=indexed.users[[ID]],
        items=indexed.items[[ID]],
        scorer=chosen.fit(clicks, chosen.config.parse(settings), seed),
        seen_items=clicks.item,
        seen_starts=clicks.user_starts,
    )
