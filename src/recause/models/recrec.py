"""ReCRec (Lin et al. 2024): a click needs both a liking and an exposure, and E-M learns the two apart."""

from collections.abc import Iterator
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

from recause import devices
from recause.errors import UnsuitedError
from recause.models.core.clicks import Clicks, Impressions
from recause.models.core.heads import Head
from recause.models.core.loop import descend
from recause.models.core.loss import EVERYWHERE, At, Logits, Loss
from recause.models.core.model import Epoch, Model, Range, Space
from recause.models.core.pairs import Pairs
from recause.models.core.scorers import Factors, Scorer
from recause.models.core.settings import WEIGHTED_SPACE, WeightedConfig
from recause.models.core.start import preference_head

Case = Literal["clicked", "liked_unshown", "shown_unliked", "neither"]
# What it means that a log of impressions lacks a pair.
Unlogged = Literal["unshown", "unknown"]

_HIGHEST_CLICK_RATE = 0.3


class ReCRecConfig(WeightedConfig):
    """The settings of ReCRec-I, whose exposure is per item."""

    alpha: float = Field(1e-6, ge=0, le=1, description="The prior on each cause of a non-click, in eq. 8")
    popularity_weight: float = Field(10.0, ge=0, description="How firmly exposure is held to its prior")
    popularity_power: float = Field(0.35, ge=0, description="The prior is (clicks / most clicks) ** this")
    popularity_smoothing: float = Field(
        1.0, ge=0, description="Added to each item's clicks. At 0, an unclicked item counts as never shown"
    )
    activity_power: float = Field(0.0, ge=0, le=1, description="A user's non-clicks weigh their number of rows ** this")
    impression_weight: float | None = Field(
        None, ge=0, description="The weight of a row that was shown and not clicked. None takes it as any non-click"
    )
    reward_share: float = Field(0.0, ge=0, le=1, description="How far a shown row's liking follows its graded reward")
    without_case: Case | None = Field(None, description="For ablations: leaves a case out of eq. 10")


class ReCRecFConfig(ReCRecConfig):
    """The settings of ReCRec-F, whose exposure is factorized by user and item."""

    exposure_dimension: int = Field(8, ge=1, le=1024)
    exposure_regularization: float = Field(1.0, ge=0, description="Exposure's L2 weight over preference's")


class InformedConfig(ReCRecConfig):
    """ReCRec-I's settings, with impressions and features used by default."""

    impression_weight: float | None = Field(0.3, ge=0)
    feature_share: float = Field(0.4, ge=0, lt=1)


def posterior(preference: Tensor, exposure: Tensor, alpha: float) -> tuple[Tensor, Tensor]:
    """Compute the E-step for a non-click (eq. 8): P(liked but not shown) and P(shown but not liked).

    The rest is P(neither). A click is liked and shown for certain.
    """
    click = preference * exposure
    share = (1 + 3 * alpha - click).clamp_min_(1e-7).reciprocal_()
    return (preference + alpha - click).mul_(share), (exposure + alpha - click).mul_(share)


def causes(
    preference: Tensor, exposure: Tensor, clicked: Tensor, shown: Tensor, unlogged: Unlogged
) -> dict[str, Tensor]:
    """Return the probability of each `Case`, from tensors of one shape. They sum to 1; a logged pair's are exact."""
    liked, disliked = posterior(preference, exposure if unlogged == "unknown" else torch.zeros_like(exposure), 0)
    return {
        "clicked": clicked.to(preference.dtype),
        "liked_unshown": liked * ~shown,
        "shown_unliked": disliked * ~shown + (shown & ~clicked),
        "neither": (1 - liked - disliked).clamp_min(0) * ~shown,
    }


class EMLoss(Loss):
    """The M-step: cross-entropy of preference (eq. 10) and exposure (eq. 11) against the posterior."""

    def __init__(self, clicks: Clicks, config: ReCRecConfig, logged: Pairs | None = None) -> None:
        activity = ((logged or clicks).per_user + 1) ** config.activity_power
        super().__init__(config.nonclick_weight(clicks), activity / activity.mean() if config.activity_power else None)
        self.prior = clicks.popularity_exposure(config.popularity_power, config.popularity_smoothing)
        self._config = config

    def unclicked(self, logits: Logits, at: At) -> Logits:
        preference, exposure = (logit.sigmoid() for logit in logits)
        liked, shown = posterior(preference, exposure, self._config.alpha)
        on_preference = preference - liked
        match self._config.without_case:
            case "liked_unshown":
                on_preference -= liked * (preference - 1)
            case "shown_unliked":
                on_preference -= shown * preference
            case "neither":
                on_preference -= (1 - liked - shown) * preference
        return on_preference, exposure - shown

    def clicked(self, logits: Logits, at: At) -> Logits:
        on_preference, on_exposure = (logit.sigmoid().sub_(1) for logit in logits)
        return on_preference.zero_() if self._config.without_case == "clicked" else on_preference, on_exposure

    def everywhere(self, logits: Logits) -> Logits:
        """Adds the popularity regulariser of section 3.4, (exposure - prior) ** 2."""
        on_preference, on_exposure = self.unclicked(logits, EVERYWHERE)
        exposure = logits[1].sigmoid()
        pull = (exposure - self.prior) * exposure * (1 - exposure)
        return on_preference, on_exposure.add_(pull, alpha=2 * self._config.popularity_weight)

    def scorer(self, preference: Factors, exposure: Factors | None = None) -> Scorer:
        if exposure and self.user_weight is not None:  # the weight stood for the odds of the user's seeing anything
            exposure = exposure.plus(self.user_weight.log(), torch.ones(len(exposure.items)))
        return Scorer(preference=preference, exposure=exposure, debiasing="posterior")


class ImpressionLoss(EMLoss):
    """The M-step for a log with impressions, in which a logged pair was shown for certain and liked if clicked.

    Other pairs keep `EMLoss`'s posterior, and exposure is held to each item's counted impressions. A log in which most
    rows are clicks, as with ratings, is taken to lack the other exposures. Otherwise preference would sit near 1, where
    it learns nothing from what users chose to see.
    """

    def __init__(self, clicks: Clicks, impressions: Impressions, config: ReCRecConfig) -> None:
        super().__init__(clicks, config, impressions.pairs)
        shown = (impressions.pairs.per_item + 0.5) * max(1, len(clicks) / len(impressions.pairs) / _HIGHEST_CLICK_RATE)
        self.prior = shown / (shown + self.item_weight * (clicks.n_users + 1 - impressions.pairs.per_item))
        self._liking = impressions.clicked.lerp(impressions.grade, config.reward_share)
        self._weight = impressions.clicked + (1 - impressions.clicked) * (config.impression_weight or 0)

    def clicked(self, logits: Logits, at: At) -> Logits:
        preference, exposure = (logit.sigmoid() for logit in logits)
        return preference.sub_(self._liking[at.place]).mul_(self._weight[at.place]), exposure.sub_(1)


class LogisticLoss(Loss):
    """ReCRec's loss when everything is taken as shown: logistic matrix factorization."""

    def unclicked(self, logits: Logits, at: At) -> Logits:
        return (logits[0].sigmoid(),)

    def clicked(self, logits: Logits, at: At) -> Logits:
        return (logits[0].sigmoid().sub_(1),)


def train(clicks: Clicks, config: ReCRecConfig, seed: int) -> Iterator[Epoch]:
    """Train ReCRec-F if `config` is a `ReCRecFConfig`, and else ReCRec-I."""
    generator = devices.generator(seed)
    impressions = None if config.impression_weight is None else clicks.impressions
    impressions = clicks.graded if config.reward_share and not clicks.impressions else impressions
    loss = ImpressionLoss(clicks, impressions, config) if impressions else EMLoss(clicks, config)
    start = loss.prior.clamp(0.02, 0.95) if config.start == "spectral" else torch.full_like(loss.prior, 0.5)
    preference = preference_head(clicks, loss, config, generator, start)
    if isinstance(config, ReCRecFConfig):
        dimension, user_bias = config.exposure_dimension, torch.zeros(clicks.n_users)
        l2 = config.exposure_regularization * preference.l2
    else:
        dimension, user_bias, l2 = 0, None, 0.0
    users, items = (0.01 * torch.randn(n, dimension, generator=generator) for n in (clicks.n_users, clicks.n_items))
    heads = [preference, Head.of(users, items, start.logit(), user_bias, l2)]
    return descend(heads, loss, impressions.pairs if impressions else clicks, config)


def nonclick_ratio_for(clicks: Clicks) -> float:
    """Return a `nonclick_ratio` that suits the log. The sparser it is, the more weight its non-clicks need in all."""
    return round(1.6 * (clicks.n_users * clicks.n_items / len(clicks)) ** 0.5, 1)


def train_without_exposure(clicks: Clicks, config: WeightedConfig, seed: int) -> Iterator[Epoch]:
    loss = LogisticLoss(config.nonclick_weight(clicks))
    preference = preference_head(clicks, loss, config, devices.generator(seed))
    return descend([preference], loss, clicks, config)


def train_informed(clicks: Clicks, config: InformedConfig, seed: int) -> Iterator[Epoch]:
    """Train as `train` does, but refuse a log that has neither impressions nor features."""
    if not (clicks.impressions or clicks.item_features or clicks.user_features):
        raise UnsuitedError("recrec-informed needs impressions or features, and this log has only clicks.")
    return train(clicks, config, seed)


_SPACE: Space = {**WEIGHTED_SPACE, "popularity_power": Range(low=0.1, high=0.6)}

_INFORMED: Space = {
    **_SPACE,
    "impression_weight": Range(low=0.1, high=1.5),
    "reward_share": [0.0, 0.5, 1.0],
    "feature_share": Range(low=0.15, high=0.6),
    "feature_scale": [0.0, 0.7, 1.4],
}

# The paper's own models: no item bias, every pair weighted alike, a random start, and only F anchored.
_PAPER: Space = {
    "regularization": Range(low=0.1, high=1.2),
    "dimension": [200],
    "learning_rate": Range(low=0.2, high=3),
    "item_bias": [False],
    "start": ["random"],
    "nonclick_ratio": [None],
    "popularity_power": [0.5],
    "popularity_smoothing": [0.0],
    "summation": ["auto"],
}

PER_ITEM = Model("recrec-i", ReCRecConfig, train, _SPACE)
PERSONAL = Model("recrec-f", ReCRecFConfig, train, _SPACE)
CONTROL = Model("recrec-no-exposure", WeightedConfig, train_without_exposure, WEIGHTED_SPACE)

MODELS = [
    PER_ITEM,
    PERSONAL,
    Model("recrec-informed", InformedConfig, train_informed, _INFORMED),
    CONTROL,
    Model(
        "recrec-lightgcn",
        ReCRecFConfig,
        train,
        {**_SPACE, "regularization": Range(low=0.02, high=0.4), "graph_layers": [1, 2, 3], "learning_rate": [1.0]},
    ),
    Model("recrec-i-paper", ReCRecConfig, train, {**_PAPER, "popularity_weight": [0.0]}),
    Model(
        "recrec-f-paper",
        ReCRecFConfig,
        train,
        {**_PAPER, "popularity_weight": Range(low=0.5, high=10), "exposure_regularization": Range(low=1, high=50)},
    ),
]
