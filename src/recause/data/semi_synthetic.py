"""The ReCRec paper's semi-synthetic world (eq. 17 and 18), made from real ratings as Saito et al. 2020 do."""

from collections.abc import Callable

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from recause.adam import Adam
from recause.config import Config
from recause.data.columns import ITEM, REWARD, USER
from recause.data.log import Log, log_rows
from recause.data.truth import Truth
from recause.data.world import MAX_PAIRS, World
from recause.errors import RecauseError

# Less than one pass over the ratings. Training longer would give a different world from the paper's.
_STEPS, _BATCH, _DIMENSION, _LEARNING_RATE = 300, 256, 20, 0.01
_PREFERENCE_SHIFT = 5
_REFERENCE_STRENGTH = 0.5


class SemiSyntheticConfig(Config):
    bias_strength: float = Field(1.0, gt=0, le=10, description="The paper's p: how skewed exposure is")
    seed: int = Field(12345, ge=0)


def semi_synthesise(ratings: Log, config: SemiSyntheticConfig) -> World:
    """Make a world from real ratings.

    Its log has the clicks, and its test rows are all other pairs, with whether the user likes each.
    """
    n_users, n_items = ratings.shape
    if n_users * n_items > MAX_PAIRS:
        raise RecauseError(f"A semi-synthetic world has dense tables, of at most {MAX_PAIRS:,} pairs.")
    generator = torch.Generator().manual_seed(config.seed)
    user, item, stars = (torch.tensor(ratings.rows[column].to_numpy()) for column in (USER, ITEM, REWARD))
    rated = torch.zeros(ratings.shape)
    rated[user, item] = 1

    def some_ratings() -> tuple[Tensor, Tensor, Tensor]:
        row = torch.randint(len(stars), (_BATCH,), generator=generator)
        return user[row], item[row], stars[row]

    def some_pairs() -> tuple[Tensor, Tensor, Tensor]:
        pair = tuple(torch.randint(size, (_BATCH,), generator=generator) for size in ratings.shape)
        return pair[0], pair[1], rated[pair]

    preference = (_factorize(ratings, some_ratings, mse_loss, generator).clamp(1, 5) - _PREFERENCE_SHIFT).sigmoid()
    observed = _factorize(ratings, some_pairs, binary_cross_entropy_with_logits, generator).sigmoid()
    skewed = observed**config.bias_strength
    exposure = skewed * ((observed**_REFERENCE_STRENGTH).sum() / skewed.sum())
    liked, shown = (
        (torch.rand(ratings.shape, generator=generator) < chance).numpy() for chance in (preference, exposure)
    )

    clicked, other = np.nonzero(liked & shown), np.nonzero(~(liked & shown))
    rows = log_rows(clicked[0], clicked[1], True, 1)
    test_rows = log_rows(other[0], other[1], liked[other], liked[other])
    counts = {"Ratings that shape the world": len(stars), "Pairs with exposure capped at 1": int((exposure > 1).sum())}
    log = Log(rows=rows, users=ratings.users, items=ratings.items, counts=counts)
    truth = Truth(preference=preference.numpy(), exposure=exposure.clamp(max=1).numpy())
    return World(log, log.with_rows(test_rows), truth)


def _factorize(
    ratings: Log,
    batch: Callable[[], tuple[Tensor, Tensor, Tensor]],
    loss: Callable[[Tensor, Tensor], Tensor],
    generator: torch.Generator,
) -> Tensor:
    users, items = tables = [
        torch.nn.init.xavier_uniform_(torch.empty(size, _DIMENSION), generator=generator).requires_grad_()
        for size in ratings.shape
    ]
    optimizer = Adam(tables, _LEARNING_RATE)
    for _ in range(_STEPS):
        user, item, target = batch()
        optimizer.minimize(loss((users.index_select(0, user) * items.index_select(0, item)).sum(1), target))
    return (users @ items.T).detach()
