"""CJMF (Zhu et al. 2020): preference and exposure debias each other, in sub-models that leave out a chunk each.

The losses are the paper's. Its five sampled non-clicks per click enter by their expectation, so that an epoch
is one full-batch step of each kind.
"""

from collections.abc import Iterator
from dataclasses import replace

import torch
from pydantic import Field
from torch import Tensor

from recause import devices
from recause.adam import Adam
from recause.models.core.clicks import Clicks
from recause.models.core.heads import Head
from recause.models.core.loop import Descent, loss_gradients
from recause.models.core.loss import At, Logits, Loss
from recause.models.core.model import Epoch, Model, Range, Space
from recause.models.core.scorers import Factors, Mixture, Scorer
from recause.models.core.settings import FACTOR_SPACE, FactorConfig, Summation
from recause.models.core.start import preference_head

_CLIP = 0.01
_RESIDUAL_PACE = 1 / 13
_RESIDUAL_L2 = 0.5
_EXPOSURE_STEP = 0.05
_SAMPLED_USERS = 16


class CJMFConfig(FactorConfig):
    chunks: int = Field(8, ge=2, le=64)
    nonclick_ratio: float = Field(5.0, gt=0, description="Non-clicks per click")
    exposure_regularization: float = Field(1.0, ge=0, description="Exposure's L2 weight against the mean loss")
    item_bias: bool = False
    summation: Summation = "moments"
    epochs: int = Field(16, ge=1, le=100_000)


class _Sampled(Loss):
    """A loss in which each user's non-clicks weigh `nonclick_ratio` times their clicks."""

    def __init__(self, clicks: Clicks, config: CJMFConfig) -> None:
        super().__init__(torch.full((clicks.n_items,), config.nonclick_ratio / clicks.n_items), clicks.per_user)
        self.exposure = torch.empty(0)  # frozen for each step


class Debiased(_Sampled):
    """Cross-entropy of preference against click / exposure. `exposure` is per click."""

    def unclicked(self, logits: Logits, at: At) -> Logits:
        return (logits[0].sigmoid(),)

    def clicked(self, logits: Logits, at: At) -> Logits:
        preference = logits[0].sigmoid()
        return ((preference - 1 / self.exposure[at.place]) * (preference < 1 - _CLIP),)  # unclipped, it has no minimum


class Joint(_Sampled):
    """Cross-entropy of preference x exposure against the click. `exposure` is per item."""

    def unclicked(self, logits: Logits, at: At) -> Logits:
        preference, exposure = logits[0].sigmoid(), self.exposure[at.item]
        return (exposure * preference * (1 - preference) / (1 - preference * exposure),)

    def clicked(self, logits: Logits, at: At) -> Logits:
        return (logits[0].sigmoid() - 1,)


def item_exposure(weights: Tensor, items: Tensor, popularity: Tensor) -> Tensor:
    """Compute each sub-model's exposure of each item.

    weights [chunks, k, 3] and items [chunks, items, k], whose last column is 1 -> [chunks, items].
    """
    trust, learned, power = (items @ weights).sigmoid().unbind(2)
    return ((trust * learned + (1 - trust) * popularity) ** power).clamp(_CLIP, 1 - _CLIP)


class _SubModels:
    def __init__(self, clicks: Clicks, config: CJMFConfig, seed: int) -> None:
        self._clicks, self._config = clicks, config
        self._generator = generator = devices.generator(seed)
        self._chunk = torch.randperm(len(clicks), generator=generator) % config.chunks
        self._unseen = [(self._chunk == chunk).nonzero()[:, 0] for chunk in range(config.chunks)]
        self._sees = [((self._chunk != chunk) | (len(clicks) == 1)).nonzero()[:, 0] for chunk in range(config.chunks)]
        self._seen = [clicks.where(places) for places in self._sees]
        self._popularity = clicks.popularity_exposure(1, smoothing=1)
        self._losses, self._joint = [Debiased(seen, config) for seen in self._seen], Joint(clicks, config)
        self._bases = [
            preference_head(seen, debiased, config, generator, self._popularity.sqrt())
            for seen, debiased in zip(self._seen, self._losses, strict=True)
        ]
        self._residuals = [_residual(head) for head in self._bases]
        self._descents = Descent(self._bases, config), Descent(self._residuals, config, _RESIDUAL_PACE)
        shape = (config.chunks, config.dimension + 1, 3)
        self._weights = [(size * torch.randn(shape, generator=generator)).requires_grad_() for size in (0.03, 0.01)]
        self._adams = Adam(self._weights[:1], _EXPOSURE_STEP), Adam(self._weights[1:], _EXPOSURE_STEP * _RESIDUAL_PACE)

    def step_bases(self) -> None:
        """Take one step on each sub-model's base preference and exposure.

        A click's frozen preference and exposure come from the one sub-model that never trains on it.
        """
        clicks, config, bases = self._clicks, self._config, [head.logits() for head in self._bases]
        exposure = self._exposure(self._weights[0], bases)
        frozen_exposure = exposure.detach()[self._chunk, clicks.item]
        frozen_preference = torch.empty(len(clicks))
        for base, unseen in zip(bases, self._unseen, strict=True):
            frozen_preference[unseen] = base.at(clicks.user[unseen], clicks.item[unseen])
        shown = frozen_preference.sigmoid_().clamp_(_CLIP, 1 - _CLIP).reciprocal_()
        gradients, targets = [], torch.zeros_like(exposure)
        for base, debiased, seen, sees, target in zip(
            bases, self._losses, self._seen, self._sees, targets, strict=True
        ):
            debiased.exposure = frozen_exposure.index_select(0, sees)
            target.index_add_(0, seen.item, shown.index_select(0, sees))
            gradients += loss_gradients([base], debiased, seen, config.summation)[0]
        self._descents[0].step(gradients)

        counts = torch.stack([seen.per_item + config.nonclick_ratio * len(seen) / seen.n_items for seen in self._seen])
        loss = -(targets * exposure.log() + (counts - targets) * (1 - exposure).log()).sum(1) / counts.sum(1)
        self._adams[0].minimize(loss.sum() + config.exposure_regularization * self._weights[0].square().sum() / 2)

    def step_residuals(self) -> None:
        clicks, config, bases = self._clicks, self._config, [head.logits() for head in self._bases]
        self._joint.exposure = self._exposure(self._weights[0].detach(), bases).mean(0)
        whole = self._with_residuals()
        self._descents[1].step(
            [loss_gradients([member], self._joint, clicks, config.summation)[0][0] for member in whole]
        )

        users = clicks.user[torch.randint(len(clicks), (_SAMPLED_USERS,), generator=self._generator)]
        frozen_preference = Mixture(members=bases).rows(users).clamp(_CLIP, 1 - _CLIP)
        exposure = self._exposure(self._weights[0].detach() + self._weights[1], whole)
        on_clicks = -exposure.log() @ clicks.per_item / len(clicks)
        on_nonclicks = -(1 - exposure[:, None] * frozen_preference).log().mean((1, 2))
        loss = (on_clicks + config.nonclick_ratio * on_nonclicks).sum() / (1 + config.nonclick_ratio)
        penalty = _RESIDUAL_L2 * config.exposure_regularization * self._weights[1].square().sum() / 2
        self._adams[1].minimize(loss + penalty)

    def scorer(self) -> Scorer:
        whole = self._with_residuals()
        exposure = self._exposure((self._weights[0] + self._weights[1]).detach(), whole).mean(0)
        return Scorer(
            preference=Mixture(members=whole),
            exposure=Factors.per_item(exposure, self._clicks.n_users),
            debiasing="inverse_propensity",
        )

    def _with_residuals(self) -> list[Factors]:
        pairs = ((base.logits(), extra.logits()) for base, extra in zip(self._bases, self._residuals, strict=True))
        return [Factors(users=base.users + extra.users, items=base.items + extra.items) for base, extra in pairs]

    def _exposure(self, weights: Tensor, members: list[Factors]) -> Tensor:
        items = torch.stack([member.items for member in members])
        items[:, :, -1] = 1
        return item_exposure(weights, items, self._popularity)


def _residual(base: Head) -> Head:
    zeros = Factors(users=torch.zeros_like(base.tables.users), items=torch.zeros_like(base.tables.items))
    return replace(base, tables=zeros, l2=_RESIDUAL_L2 * base.l2)


def train(clicks: Clicks, config: CJMFConfig, seed: int) -> Iterator[Epoch]:
    models = _SubModels(clicks, config, seed)
    for number in range(1, config.epochs + 1):
        models.step_bases()
        models.step_residuals()
        yield Epoch(number, models.scorer)


_SPACE: Space = {
    "regularization": Range(low=0.1, high=3),
    "dimension": FACTOR_SPACE["dimension"],
    "exposure_regularization": Range(low=0.001, high=10),
}

MODELS = [Model("cjmf", CJMFConfig, train, _SPACE)]
