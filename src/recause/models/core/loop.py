"""The full-batch training loop that ReCRec and the factorization baselines share."""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.functional import softplus

from recause import devices
from recause.adam import Adam
from recause.models.core.heads import Gradient, Head
from recause.models.core.loss import Loss
from recause.models.core.model import DivergedError, Epoch, require_finite
from recause.models.core.pairs import Pairs
from recause.models.core.scorers import Factors
from recause.models.core.settings import FactorConfig, Summation
from recause.models.core.sums import correct_clicks, exact_sum, moment_sum

_AUTO_EXACT_PAIRS = 2_000_000
_SATURATED = 100  # a mean logit at which every probability has long been 0 or 1
_SLOWING_EPOCHS = 20  # past this the steps shrink, or full-batch Adam starts to oscillate


def loss_gradients(
    logits: Sequence[Factors], loss: Loss, clicks: Pairs, summation: Summation
) -> tuple[list[Gradient], Tensor]:
    """Return the loss's gradient on each logit's tables, and the preference logits of a sample of the clicks."""
    small = clicks.n_users * clicks.n_items <= _AUTO_EXACT_PAIRS
    exact = summation == "exact" or (summation == "auto" and small)
    width = logits[0].users.shape[1]
    with devices.products_of(clicks.n_users * width * (clicks.n_items if exact else width) / 4):  # beside small ones
        total = (exact_sum if exact else moment_sum)(logits, loss)
    return total, correct_clicks(total, logits, loss, clicks)


class Descent:
    """Adam on the tables of some heads."""

    def __init__(self, heads: Sequence[Head], config: FactorConfig, pace: float = 1) -> None:
        self._heads, self._steps = heads, 0
        self._first_step = pace * config.learning_rate / math.sqrt(config.dimension)
        tables = [table for head in heads for table in (head.tables.users, head.tables.items)]
        self._adam = Adam(tables, self._first_step, betas=(0.6, 0.95))

    def step(self, gradients: Sequence[Gradient]) -> None:
        """Take one Adam step, given the loss's `gradients` on each head's logits. They are overwritten."""
        for head, gradient in zip(self._heads, gradients, strict=True):
            head.finish(gradient)
        self._steps += 1
        self._adam.learning_rate = self._first_step / math.hypot(1, self._steps / _SLOWING_EPOCHS)
        self._adam.step([part for gradient in gradients for part in gradient])
        require_finite(self._adam.tensors, self._steps)


def descend(heads: Sequence[Head], loss: Loss, clicks: Pairs, config: FactorConfig) -> Iterator[Epoch]:
    """Train with one full-batch step per epoch. The first head is preference, and any second is exposure."""
    descent = Descent(heads, config)
    for number in range(1, config.epochs + 1):
        with torch.inference_mode():  # the gradients are worked out by hand
            total, click_logits = loss_gradients([head.logits() for head in heads], loss, clicks, config.summation)
            descent.step(total)
        if click_logits.abs().mean() > _SATURATED:
            raise DivergedError(number)
        click_loss = softplus(-click_logits).mean().item()
        yield Epoch(number, lambda: loss.scorer(*(head.logits().clone() for head in heads)), {"click_loss": click_loss})
