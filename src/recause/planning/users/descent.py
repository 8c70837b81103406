"""Minibatch training that keeps the epoch with the least validation error."""

import math
from collections.abc import Callable, Iterator
from copy import deepcopy

import pandas as pd
import torch
from torch import Tensor, nn

from recause import devices
from recause.adam import Adam
from recause.errors import UnsuitedError
from recause.models.core.model import DivergedError, require_finite
from recause.planning.users.model import UserModelConfig

_LEAST_BATCHES = 12
_MOST_WEIGHTS_PER_ROW = 100


def split_rows(rewards: Tensor, config: UserModelConfig, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Split the row numbers at random into those for training and those for validation."""
    shuffled = torch.randperm(len(rewards), generator=generator)
    validation, training = shuffled.tensor_split([max(1, int(config.validation_share * len(rewards)))])
    if len(training) < 2 or not rewards[training].std() > 0:
        raise UnsuitedError("The user model needs more rows, with rewards that vary.")
    return training, validation


def descend(
    module: nn.Module,
    loss: Callable[[Tensor], Tensor],
    validation_rmse: Callable[[], float],
    rows: tuple[Tensor, Tensor],
    config: UserModelConfig,
    generator: torch.Generator,
) -> pd.DataFrame:
    """Train `module` by minibatches, and return its validation curve.

    `rows` are as from `split_rows`. The module is left at its best epoch or, with `config.refit`, refitted on all rows.
    """
    start = best = deepcopy(module.state_dict())
    errors: list[float] = []
    for epoch in _epochs(module, loss, rows[0], config, generator):
        with torch.no_grad():
            errors.append(validation_rmse())
        if not math.isfinite(errors[-1]):
            raise DivergedError(epoch)
        if errors[-1] == min(errors):
            best = deepcopy(module.state_dict())
    module.load_state_dict(start if config.refit else best)
    if config.refit:
        for epoch in _epochs(module, loss, torch.cat(rows), config, generator):
            require_finite(module.parameters(), epoch)
    return pd.DataFrame({"epoch": range(1, len(errors) + 1), "validation_rmse": errors})


def _epochs(
    module: nn.Module,
    loss: Callable[[Tensor], Tensor],
    rows: Tensor,
    config: UserModelConfig,
    generator: torch.Generator,
) -> Iterator[int]:
    optimizer = Adam(module.parameters(), config.learning_rate)
    # Each step updates every weight, so a large model takes large batches.
    batch_size = max(
        config.batch_size, sum(weights.numel() for weights in module.parameters()) // _MOST_WEIGHTS_PER_ROW
    )
    batches = min(len(rows), max(_LEAST_BATCHES, len(rows) // batch_size))
    epochs = min(config.epochs, math.ceil(config.most_rows / len(rows)))
    for epoch in range(epochs):
        for number, batch in enumerate(rows[torch.randperm(len(rows), generator=generator)].tensor_split(batches)):
            optimizer.learning_rate = config.learning_rate * (1 - (epoch + number / batches) / epochs)
            with devices.products_of(len(batch) * config.hidden * config.dimension):
                optimizer.minimize(loss(batch))
        yield epoch + 1
