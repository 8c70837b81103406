"""How well a user model found what a generated world planted."""

import numpy as np
import pandas as pd

from recause.data.truth import Truth
from recause.planning.users.model import UserModel
from recause.storage import Stored

ONLY_CLICKS_ERROR = "error_against_unclicked"


class FitCheck(Stored):
    """Measures of how well one seed's user model fits."""

    model: str
    seed: int
    measures: dict[str, float]


def check_fit(model: UserModel, truth: Truth | None = None, *, seed: int) -> FitCheck:
    """Report a user model's validation error and, given `truth`, how well it matches the planted values."""
    measures = {"validation_rmse": model.validation_rmse}
    if model.only_clicks:
        measures = {ONLY_CLICKS_ERROR: model.validation_rmse}
    if model.decay_seconds is not None:
        measures["decay_seconds"] = model.decay_seconds
    if truth and truth.reward is not None:
        measures["interest_correlation"] = np.corrcoef(
            model.interest.numpy(force=True).flatten(), truth.reward.flatten()
        )[0, 1]
    if truth and truth.boredom and model.fatigue:
        for name in ("sensitivity", "unendurableness"):
            learned = getattr(model.fatigue, name).numpy(force=True)
            both = pd.DataFrame({"learned": learned, "planted": getattr(truth.boredom, name)})
            measures[f"{name}_rank_correlation"] = both.corr("spearman").iloc[0, 1]
    return FitCheck(model=model.kind, seed=seed, measures=measures)
