"""Rel-MF (Saito et al. 2020): each click is weighted by the inverse of its item's estimated exposure."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from recause import devices
from recause.models.core.clicks import Clicks
from recause.models.core.loop import descend
from recause.models.core.loss import At, Logits
from recause.models.core.model import Epoch, Model, Range, Space
from recause.models.core.scorers import Factors, Scorer
from recause.models.core.settings import FACTOR_SPACE, WEIGHTED_SPACE, WeightedConfig
from recause.models.core.start import preference_head
from recause.models.mf import MFConfig, SquaredError

_HIGHEST_LOGIT = 7  # with a target above 1, cross-entropy has no minimum unless preference is clipped


class RelMFConfig(MFConfig, WeightedConfig):
    popularity_power: float = Field(0.5, ge=0, description="Exposure is (clicks / most clicks) ** this")
    least_exposure: float = Field(0.1, ge=0, le=1, description="Where exposure is clipped; 0 is unclipped")
    loss: Literal["squared_error", "cross_entropy"] = "squared_error"


class InversePropensity(SquaredError):
    """Rel-MF's loss, which weights clicks by inverse exposure.

    A click costs t loss(1) + (1 - t) loss(0) with t = 1 / exposure, which pulls the preference towards t.
    """

    def __init__(self, clicks: Clicks, config: RelMFConfig) -> None:
        super().__init__(config.nonclick_weight(clicks))
        # An item without clicks takes the exposure of one with a click. It enters no loss, only the variance.
        popularity = clicks.per_item.clamp_min(1) / clicks.per_item.max()
        self.exposure = (popularity**config.popularity_power).clamp_min(config.least_exposure)
        self._squared = config.loss == "squared_error"

    def unclicked(self, logits: Logits, at: At) -> Logits:
        return super().unclicked(logits, at) if self._squared else (logits[0].sigmoid(),)

    def clicked(self, logits: Logits, at: At) -> Logits:
        target = 1 / self.exposure[at.item]
        if self._squared:
            return (self.slope(logits[0], target),)
        return ((logits[0].sigmoid() - target) * (logits[0] < _HIGHEST_LOGIT),)

    def scorer(self, preference: Factors, exposure: Factors | None = None) -> Scorer:
        exposure = Factors.per_item(self.exposure, len(preference.users))
        return Scorer(preference=preference, exposure=exposure, debiasing="inverse_propensity")


def train(clicks: Clicks, config: RelMFConfig, seed: int) -> Iterator[Epoch]:
    loss = InversePropensity(clicks, config)
    preference = preference_head(clicks, loss, config, devices.generator(seed), loss.exposure)
    return descend([preference], loss, clicks, config)


# Plain inverse propensity weighting, the estimator whose variance the ReCRec paper sets against its own.
_IPW: Space = {
    **FACTOR_SPACE,
    "regularization": Range(low=0.2, high=8),
    "least_exposure": [0.0],
    "nonclick_ratio": [None],
    "loss": ["cross_entropy"],
}

MODELS = [
    Model("rel-mf", RelMFConfig, train, {**WEIGHTED_SPACE, "least_exposure": Range(low=0.05, high=0.8)}),
    Model("ipw", RelMFConfig, train, _IPW),
]
