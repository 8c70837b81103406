"""Why a pair was not clicked."""

from typing import Literal

import torch
from torch import Tensor

from recause.models.recrec import posterior

# What it means that a log of impressions lacks a pair.
Unlogged = Literal["unshown", "unknown"]


def causes(
    preference: Tensor, exposure: Tensor, clicked: Tensor, shown: Tensor, unlogged: Unlogged
) -> dict[str, Tensor]:
    """Four probabilities that sum to 1, from tensors of one shape. A logged pair's are exact."""
    liked, disliked = posterior(preference, exposure if unlogged == "unknown" else torch.zeros_like(exposure), 0)
    return {
        "clicked": clicked.to(preference.dtype),
        "liked_unshown": liked * ~shown,
        "shown_unliked": disliked * ~shown + (shown & ~clicked),
        "neither": (1 - liked - disliked).clamp_min(0) * ~shown,
    }
