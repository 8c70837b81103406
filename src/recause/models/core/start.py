"""Where training starts."""

import torch
from torch import Tensor

from recause.models.core.clicks import Clicks

_POWER_ITERATIONS = 3
_LENGTH = 0.5
_NOISE = 0.01


def spectral_start(clicks: Clicks, dimension: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Power iterations on the degree-normalised click matrix: [users, dimension], [items, dimension].

    Its top singular vector is popularity, which the item bias holds, so that one is projected out.
    """
    values = (clicks.per_user.index_select(0, clicks.user) * clicks.per_item.index_select(0, clicks.item)).rsqrt()
    popularity = clicks.per_item.sqrt()[:, None]
    rank = min(dimension, clicks.n_items - 1)
    random = torch.randn(clicks.n_items, dimension, generator=generator)
    items = torch.zeros_like(random)
    if rank:
        basis = random[:, :rank].contiguous()
        for _ in range(_POWER_ITERATIONS):
            basis = clicks.sum_per_item(values, clicks.sum_per_user(values, basis))
            basis = torch.linalg.qr(torch.cat([popularity, basis], dim=1)).Q[:, 1:].contiguous()
        items[:, :rank] = basis
    users = clicks.sum_per_user(values, items)
    # Strong directions start long and weak ones short, so that spare dimensions do not start by memorising.
    strength, axes = torch.linalg.eigh(users.T @ users)
    strength = strength.clamp_min(0) / strength.max().clamp_min(1e-12)
    return _rescaled(users @ (axes * strength)), _rescaled(items @ (axes * strength**1.5)) + _NOISE * random


def _rescaled(table: Tensor) -> Tensor:
    return table * (_LENGTH / table.square().sum(1).mean().sqrt().clamp_min(1e-6))
