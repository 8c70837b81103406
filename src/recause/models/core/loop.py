"""The full-batch training loop that ReCRec and the factorization baselines share."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import softplus

from recause.adam import Adam
from recause.config import Config
from recause.models.core.clicks import Clicks
from recause.models.core.model import DivergedError, Epoch, Range, Space
from recause.models.core.rule import Rule
from recause.models.core.scorers import Factors, Scorer
from recause.models.core.start import spectral_start
from recause.models.core.sums import Gradient, correct_clicks, exact_sum, moment_sum

Summation = Literal["moments", "exact", "auto"]
_AUTO_EXACT_PAIRS = 2_000_000
_SLOWING_EPOCHS = 20  # past this the steps shrink, or full-batch Adam starts to oscillate


class FactorConfig(Config):
    dimension: int = Field(16, ge=1, le=1024)
    regularization: float = Field(0.25, ge=0, description="The L2 weight, in units of `noise_level`")
    bias_regularization: float = Field(1.0, ge=0)
    learning_rate: float = Field(0.4, gt=0, description="Adam's step is this over the root of `dimension`")
    epochs: int = Field(40, ge=1, le=100_000)
    summation: Summation = "moments"


class WeightedConfig(FactorConfig):
    nonclick_ratio: float | None = Field(
        8, gt=0, description="The non-clicks' total weight over the clicks'. None weighs every pair alike"
    )

    def nonclick_weight(self, clicks: Clicks) -> Tensor:
        """The weight of one non-click, at most 1: [items]."""
        nonclicks = max(1, clicks.n_users * clicks.n_items - len(clicks))
        weight = 1 if self.nonclick_ratio is None else min(1, self.nonclick_ratio * len(clicks) / nonclicks)
        return torch.full((clicks.n_items,), float(weight))


FACTOR_SPACE: Space = {
    "regularization": Range(low=0.08, high=0.9),
    "dimension": [8, 16, 48, 128],
    "bias_regularization": Range(low=0.2, high=10),
}
WEIGHTED_SPACE: Space = {**FACTOR_SPACE, "nonclick_ratio": Range(low=1, high=40)}


def noise_level(clicks: Clicks, rule: Rule) -> float:
    """The largest singular value that the gradient would have if the clicks were placed at random.

    An L2 weight near this erases any factor that noise could explain, so one range of `regularization`
    serves logs of every size.
    """
    nonclicks = float(rule.item_weight.mean()) * clicks.n_users * clicks.n_items
    surprise = nonclicks / (nonclicks + len(clicks))
    return surprise * (math.sqrt(len(clicks) / clicks.n_items) + math.sqrt(len(clicks) / clicks.n_users))


@dataclass(frozen=True)
class Head:
    """A learned logit. Its tables hold `dimension` factors, then the item bias, then any user bias."""

    factors: Factors
    dimension: int
    l2: float
    bias_l2: float = 0

    @classmethod
    def of(
        cls,
        users: Tensor,
        items: Tensor,
        item_bias: Tensor,
        user_bias: Tensor | None,
        l2: float,
        bias_l2: float = 0,
    ) -> "Head":
        user_columns, item_columns = [users, torch.ones(len(users))], [items, item_bias]
        if user_bias is not None:
            user_columns.append(user_bias)
            item_columns.append(torch.ones(len(items)))
        factors = Factors(users=torch.column_stack(user_columns), items=torch.column_stack(item_columns))
        return cls(factors, users.shape[1], l2, bias_l2)

    def regularize(self, gradient: Gradient) -> None:
        """Add the L2 terms in place, and hold the columns of ones. Item biases shrink to their mean."""
        users, items, bias = self.factors.users, self.factors.items, self.dimension
        gradient.users.add_(users, alpha=self.l2)
        gradient.users[:, bias] = 0
        gradient.items[:, :bias].add_(items[:, :bias], alpha=self.l2)
        gradient.items[:, bias].add_(items[:, bias] - items[:, bias].mean(), alpha=self.bias_l2)
        gradient.items[:, bias + 1 :] = 0


def preference_head(
    clicks: Clicks,
    rule: Rule,
    config: FactorConfig,
    generator: torch.Generator,
    exposure: Tensor | float = 1.0,
) -> Head:
    """Start from the clicks' leading singular vectors, and from each item's click rate given `exposure`."""
    users, items = spectral_start(clicks, config.dimension, generator)
    smoothed = clicks.per_item + 1
    rate = smoothed / (smoothed + rule.item_weight * (clicks.n_users - clicks.per_item))
    l2 = config.regularization * noise_level(clicks, rule)
    return Head.of(users, items, torch.logit(rate / exposure, eps=0.05), None, l2, config.bias_regularization * l2)


def gradients(heads: list[Head], rule: Rule, clicks: Clicks, summation: Summation) -> tuple[list[Gradient], Tensor]:
    """The gradient of the whole objective for each head, and the clicks' preference logits."""
    factors = [head.factors for head in heads]
    small = clicks.n_users * clicks.n_items <= _AUTO_EXACT_PAIRS
    exact = summation == "exact" or (summation == "auto" and small)
    total = (exact_sum if exact else moment_sum)(factors, rule)
    click_logits = correct_clicks(total, factors, rule, clicks)
    for head, gradient in zip(heads, total, strict=True):
        head.regularize(gradient)
    return total, click_logits


def descend(heads: list[Head], rule: Rule, clicks: Clicks, config: FactorConfig) -> Iterator[Epoch]:
    """One Adam step per epoch, on preference and, if a second head is given, on exposure."""
    tables = [table for head in heads for table in (head.factors.users, head.factors.items)]
    first_step = config.learning_rate / math.sqrt(config.dimension)
    optimizer = Adam(tables, first_step, betas=(0.6, 0.95))

    def scorer() -> Scorer:
        preference, *exposure = (head.factors.clone() for head in heads)
        return Scorer(preference=preference, exposure=next(iter(exposure), None))

    for number in range(1, config.epochs + 1):
        total, click_logits = gradients(heads, rule, clicks, config.summation)
        optimizer.learning_rate = first_step / (1 + (number / _SLOWING_EPOCHS) ** 2) ** 0.5
        optimizer.step([part for gradient in total for part in gradient])
        click_loss = softplus(-click_logits[:: 1 + len(clicks) // 10_000]).mean().item()
        if not math.isfinite(click_loss + sum(table.sum().item() for table in tables)):
            raise DivergedError(number)
        yield Epoch(number, scorer, {"click_loss": click_loss})
