"""A fitted user model, its settings, and the estimator that scores any user on demand without a table of all users."""

from typing import Literal, Self

import pandas as pd
from pydantic import Field
from torch import Tensor

from recause.config import Config
from recause.models.core.scorers import Factors
from recause.planning.overexposure import Fatigue
from recause.planning.users.deepfm import Towers
from recause.planning.users.uncertainty import Regression, Uncertainty
from recause.storage import Stored

# `causal` is CIRS's, and `recrec` the same with ReCRec's interest. `plain` leaves overexposure out.
# The rest are the slides' static baselines, with their own losses.
Kind = Literal["causal", "recrec", "plain", "deepfm", "ips", "pd", "dice", "mlp"]
CAUSAL_KINDS: tuple[Kind, ...] = ("causal", "recrec")
STATIC_KINDS: tuple[Kind, ...] = ("deepfm", "ips", "pd", "dice")


class ScaledPreference(Stored):
    """A trained `ReCRecInterest`."""

    preference: Factors
    scale: Tensor
    level: Tensor  # [users]
    bounded: bool

    def table(self, users: Tensor, items: Tensor) -> Tensor:
        return scale_preference(self.preference.rows(users, items), self.scale, self.level[users, None], self.bounded)


def scale_preference(logits: Tensor, scale: Tensor, level: Tensor, bounded: bool) -> Tensor:
    """Map preference logits to standardised rewards.

    If `bounded` they stay inside -1 and 1, so that the best items never tie at the top.
    """
    if bounded:
        return (scale[0] + scale[1] * logits / 2 + level).tanh()
    return scale[0] + 4 * scale[1] * (logits.sigmoid() - 0.5) + level


class Estimator(Stored):
    """Estimates interest as `shift` + `stretch` x the network's score, with a `share` of each user's regression."""

    network: Towers | ScaledPreference
    shift: float
    stretch: float
    regression: Regression | None
    share: float

    def estimate(self, users: Tensor, items: Tensor) -> tuple[Tensor, Uncertainty | None]:
        """Return interest [users, items] on the reward's scale, and its uncertainty."""
        interest = self.shift + self.stretch * self.network.table(users, items)
        if self.regression is None:
            return interest, None
        regressed, uncertainty = self.regression.posterior(users, items)
        return interest.lerp_(regressed, self.share).clamp_(uncertainty.lowest, uncertainty.highest), uncertainty


class UserModelConfig(Config):
    loss: Literal["squared_error", "bpr"] = Field("squared_error", description="The authors' code's, or the slides'")
    dimension: int = Field(16, ge=2, le=1024)
    hidden: int = Field(64, ge=1, le=4096)
    regularization: float = Field(8.0, ge=0, description="L2 weight against the summed standardised error")
    bias_regularization: float = Field(4.0, ge=0, description="The same for the linear terms")
    learning_rate: float = Field(0.02, gt=0)
    epochs: int = Field(20, ge=1)
    most_rows: int = Field(15_000_000, ge=1, description="No epoch starts after this many rows have been visited")
    batch_size: int = Field(4096, ge=1)
    validation_share: float = Field(0.1, gt=0, lt=1)
    refit: bool = Field(False, description="After validating, fit again on all rows and keep the last epoch")
    regression_share: float = Field(0.0, ge=0, le=1, description="Of interest, from each user's own regression")
    session_gap: float = Field(1800.0, gt=0, description="Seconds without a row that end a session")
    decay_steps: float | None = Field(None, ge=0.5, le=32, description="CIRS's tau, in usual gaps. None learns it")


class UserModel(Stored):
    """A fitted model of each user's interest in each item, and of how repetition lowers it.

    `fatigue` is None unless the model is causal and the log has sessions to learn it from.
    """

    kind: Kind
    interest: Tensor  # [playable users, playable items], on the reward's scale
    uncertainty: Uncertainty | None
    fatigue: Fatigue | None  # of all the log's users and items
    playable: tuple[Tensor, Tensor]  # the log's indices of those in `interest`
    estimator: Estimator | None  # only of the causal model, which a planner takes to users outside `playable`
    only_clicks: bool  # the log's rewards never vary, so clicks were set against unclicked items
    decay_seconds: float | None
    curve: pd.DataFrame  # per epoch
    validation_rmse: float

    def about(self, users: Tensor) -> Self:
        """Return the same model with a table of these users, given by their indices in the log."""
        assert self.estimator is not None
        playable = users, self.playable[1]
        interest, uncertainty = self.estimator.estimate(*playable)
        return self.model_copy(update={"interest": interest, "uncertainty": uncertainty, "playable": playable})
