"""How well a user model found what a generated world planted."""

import numpy as np
import pandas as pd

from recause.data.truth import Truth
from recause.planning.user_model import UserModel
from recause.storage import Stored


class FitCheck(Stored):
    model: str
    seed: int
    measures: dict[str, float]


def check_fit(model: UserModel, truth: Truth | None = None, *, label: str, seed: int) -> FitCheck:
    measures = {"validation_rmse": model.validation_rmse}
    if model.decay_seconds is not None:
        measures["decay_seconds"] = model.decay_seconds
    if truth and truth.reward is not None:
        measures["interest_correlation"] = np.corrcoef(model.interest.flatten(), truth.reward.flatten())[0, 1]
    if truth and truth.boredom and model.fatigue:
        for name in ("sensitivity", "unendurableness"):
            both = pd.DataFrame({"learned": getattr(model.fatigue, name), "planted": getattr(truth.boredom, name)})
            measures[f"{name}_rank_correlation"] = both.corr("spearman").iloc[0, 1]
    return FitCheck(model=label, seed=seed, measures=measures)
