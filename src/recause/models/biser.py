"""BISER (Lee et al. 2022): a user and an item autoencoder, each its own propensity and the other's teacher."""

from collections.abc import Iterator
from functools import partial

import torch
from pydantic import Field
from torch import Tensor
from torch.optim.adagrad import adagrad

from recause import devices
from recause.config import Config
from recause.models.core.clicks import Clicks
from recause.models.core.model import Epoch, Model, Range, Space, require_finite, require_visitable
from recause.models.core.scorers import Factors, Mixture, Scorer
from recause.models.core.start import xavier

_LEAST_PROPENSITY = 0.1

_through_sigmoid = torch.ops.aten.sigmoid_backward.grad_input  # slope * p * (1 - p), in one pass


class BISERConfig(Config):
    dimension: int = Field(50, ge=1, le=1024)
    regularization: float = Field(0.01, ge=0, description="The L2 weight over an epoch, in units of the clicks' noise")
    agreement_weight: float = Field(0.3, ge=0, description="The weight of agreeing with the other autoencoder")
    learning_rate: float = Field(0.2, gt=0)
    batch_size: int = Field(64, ge=1)
    epochs: int = Field(40, ge=1, le=100_000)


class Autoencoder:
    """Reconstructs a row of clicks as sigmoid(sigmoid(row @ encoder + bias) @ decoder.T + bias)."""

    def __init__(self, clicks: Clicks, config: BISERConfig, generator: torch.Generator) -> None:
        self.clicks, self._config = clicks, config
        encoder, decoder = (xavier(clicks.n_items, config.dimension, generator) for _ in range(2))
        biases = (xavier(1, size, generator)[0] for size in (config.dimension, clicks.n_items))
        self.weights = [encoder, decoder, *biases]
        self._gradients = [torch.empty_like(weight) for weight in self.weights]  # new memory is slow to touch
        self._squares = [torch.full_like(weight, 0.1) for weight in self.weights]
        self._steps = [weight.new_zeros(()) for weight in self.weights]

    def logits(self) -> Factors:
        encoder, decoder, hidden_bias, output_bias = self.weights
        hidden = self.clicks.sum_per_user(torch.ones(len(self.clicks)), encoder).add_(hidden_bias).sigmoid_()
        return Factors(
            users=torch.column_stack([hidden, torch.ones(len(hidden))]),
            items=torch.column_stack([decoder, output_bias]),
        )

    def gradients(self, batch: Tensor, taught: Tensor) -> list[Tensor]:
        """Return the gradients of the batch's summed loss. `taught` is the other autoencoder's output per click.

        A non-click costs p ** 2. A click costs t (1 - p) ** 2 + (1 - t) p ** 2 with t = 1 / max(p, 0.1), and
        the gradient passes through t, as in the authors' code.
        """
        encoder, decoder, hidden_bias, output_bias = self.weights
        on_encoder, on_decoder, on_hidden_bias, on_output_bias = self._gradients
        row, position = self.clicks.lists.positions(batch)
        item = self.clicks.item[position].long()
        hidden = hidden_bias.repeat(len(batch), 1).index_add_(0, row, encoder.index_select(0, item)).sigmoid_()
        output = torch.addmm(output_bias, hidden, decoder.T).sigmoid_()
        clicked = output[row, item]
        extra = torch.where(clicked > _LEAST_PROPENSITY, -0.5 / clicked**2, -1 / _LEAST_PROPENSITY)
        half = _through_sigmoid(output, output, grad_input=output)  # of the slope on each logit
        half[row, item] += (
            (extra + self._config.agreement_weight * (clicked - taught[position])) * clicked * (1 - clicked)
        )
        on_hidden = 2 * (half @ decoder) * hidden * (1 - hidden)
        on_encoder.zero_().index_add_(0, item, on_hidden.index_select(0, row))
        torch.mm(half.T, 2 * hidden, out=on_decoder)
        torch.sum(on_hidden, 0, out=on_hidden_bias)
        torch.sum(half, 0, out=on_output_bias).mul_(2)
        return self._gradients

    def train_epoch(self, taught: Tensor, generator: torch.Generator) -> None:
        """Make one shuffled pass of Adagrad over the rows."""
        batches = torch.randperm(self.clicks.n_users, generator=generator).split(self._config.batch_size)
        l2 = self._config.regularization * self.clicks.noise / len(batches)
        step = partial(adagrad, lr=self._config.learning_rate, weight_decay=l2, lr_decay=0, eps=0, maximize=False)
        with devices.products_of(len(batches[0]) * self.weights[1].numel()):
            for batch in batches:
                step(self.weights, self.gradients(batch, taught), self._squares, self._steps, fused=True)


def train(clicks: Clicks, config: BISERConfig, seed: int) -> Iterator[Epoch]:
    require_visitable("biser", clicks)
    generator = devices.generator(seed)
    by_user, by_item = (Autoencoder(matrix, config, generator) for matrix in (clicks, clicks.transposed()))

    def scorer() -> Scorer:
        flipped = by_item.logits()
        both = Mixture(members=[by_user.logits(), Factors(users=flipped.items, items=flipped.users)])
        exposure = Mixture(members=both.members, floor=_LEAST_PROPENSITY)
        return Scorer(preference=both, exposure=exposure, debiasing="inverse_propensity")

    for number in range(1, config.epochs + 1):
        of_users, of_items = by_user.logits(), by_item.logits()
        by_item.train_epoch(by_item.clicks.dots(of_users.items, of_users.users).sigmoid(), generator)
        by_user.train_epoch(clicks.dots(of_items.items, of_items.users).sigmoid(), generator)
        require_finite([*by_user.weights, *by_item.weights], number)
        yield Epoch(number, scorer)


_SPACE: Space = {
    "regularization": Range(low=0.001, high=0.3),
    "dimension": [50, 100, 200],
    "learning_rate": Range(low=0.03, high=0.6),
    "agreement_weight": Range(low=0.1, high=0.9),
}

MODELS = [Model("biser", BISERConfig, train, _SPACE)]
