"""ReCRec (Lin et al. 2024): a click needs both a liking and an exposure, and E-M learns the two apart."""

from collections.abc import Iterator

import torch
from pydantic import Field
from torch import Tensor

from recause.models.core.clicks import Clicks
from recause.models.core.loop import WEIGHTED_SPACE, Head, WeightedConfig, descend, preference_head
from recause.models.core.model import Epoch, Model, Range
from recause.models.core.rule import Logits, Rule


class ReCRecConfig(WeightedConfig):
    alpha: float = Field(1e-6, ge=0, le=1, description="The prior on each cause of a non-click, in eq. 8")
    popularity_weight: float = Field(10, ge=0, description="How firmly exposure is held to its prior")
    popularity_power: float = Field(0.5, ge=0, description="The prior is (clicks / most clicks) ** this")
    popularity_smoothing: float = Field(
        1, ge=0, description="Added to each item's clicks. At 0, an unclicked item counts as never shown"
    )


class ReCRecFConfig(ReCRecConfig):
    exposure_dimension: int = Field(8, ge=1, le=1024)
    exposure_regularization: float = Field(1, ge=0, description="Exposure's L2 weight over preference's")


def posterior(preference: Tensor, exposure: Tensor, alpha: float) -> tuple[Tensor, Tensor]:
    """The E-step for a non-click (eq. 8): P(liked but not shown) and P(shown but not liked).

    The rest is P(neither). A click is liked and shown for certain.
    """
    click = preference * exposure
    share = (1 + 3 * alpha - click).clamp_min_(1e-7).reciprocal_()
    return (preference + alpha - click).mul_(share), (exposure + alpha - click).mul_(share)


class Reasoning(Rule):
    """The M-step: cross-entropy of preference (eq. 10) and exposure (eq. 11) against the posterior."""

    def __init__(self, clicks: Clicks, config: ReCRecConfig) -> None:
        super().__init__(config.nonclick_weight(clicks))
        self.prior = clicks.popularity_exposure(config.popularity_power, config.popularity_smoothing)
        self._config = config

    def unclicked(self, logits: Logits) -> Logits:
        preference, exposure = (logit.sigmoid() for logit in logits)
        liked, shown = posterior(preference, exposure, self._config.alpha)
        return preference - liked, exposure - shown

    def clicked(self, logits: Logits, item: Tensor) -> Logits:
        return tuple(logit.sigmoid().sub_(1) for logit in logits)

    def everywhere(self, logits: Logits) -> Logits:
        """Adds the popularity regulariser of section 3.4, (exposure - prior) ** 2."""
        on_preference, on_exposure = self.unclicked(logits)
        exposure = logits[1].sigmoid()
        pull = (exposure - self.prior) * exposure * (1 - exposure)
        return on_preference, on_exposure.add_(pull, alpha=2 * self._config.popularity_weight)


class NoReasoning(Rule):
    """ReCRec's rule when everything is taken as shown: logistic matrix factorization."""

    def unclicked(self, logits: Logits) -> Logits:
        return (logits[0].sigmoid(),)

    def clicked(self, logits: Logits, item: Tensor) -> Logits:
        return (logits[0].sigmoid().sub_(1),)


def train(clicks: Clicks, config: ReCRecConfig, seed: int) -> Iterator[Epoch]:
    generator = torch.Generator().manual_seed(seed)
    rule = Reasoning(clicks, config)
    start = rule.prior.clamp(0.02, 0.95)
    preference = preference_head(clicks, rule, config, generator, start)
    if isinstance(config, ReCRecFConfig):
        dimension, user_bias = config.exposure_dimension, torch.zeros(clicks.n_users)
        l2 = config.exposure_regularization * preference.l2
    else:
        dimension, user_bias, l2 = 0, None, 0.0
    users, items = (0.01 * torch.randn(n, dimension, generator=generator) for n in (clicks.n_users, clicks.n_items))
    return descend([preference, Head.of(users, items, start.logit(), user_bias, l2)], rule, clicks, config)


def train_without_exposure(clicks: Clicks, config: WeightedConfig, seed: int) -> Iterator[Epoch]:
    rule = NoReasoning(config.nonclick_weight(clicks))
    preference = preference_head(clicks, rule, config, torch.Generator().manual_seed(seed))
    return descend([preference], rule, clicks, config)


_SPACE = {**WEIGHTED_SPACE, "popularity_power": Range(low=0.1, high=0.6)}

MODELS = [
    Model("recrec-i", ReCRecConfig, train, _SPACE),
    Model("recrec-f", ReCRecFConfig, train, _SPACE),
    Model("recrec-no-exposure", WeightedConfig, train_without_exposure, WEIGHTED_SPACE),
]
