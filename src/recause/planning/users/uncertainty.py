"""How far a user's true rewards may be from the estimate, as the log tells it.

Each user's rewards are a Bayesian linear regression on item features, whose prior and noise are fitted on the log.
What the user's own rows leave open is what a session can still teach.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from recause.storage import Stored

_TASTES = 8
_MOST_TAGS = 48
_ROUNDS = 15
_NOISE_ROWS = 30  # an item's noise is shrunk as if by this many rows


class Uncertainty(Stored):
    """A user's error on the items is features @ roots[user] @ z, for standard normal z, plus noise."""

    features: Tensor  # [items, k]
    roots: Tensor  # [users, k, k]
    noise: Tensor  # [items]: the variance that no feature explains
    lowest: float
    highest: float
    whole_numbers: bool

    def on_scale(self, expected: Tensor, noise: Tensor, generator: torch.Generator) -> Tensor:
        """Rewards like the log's: in its range, whole if it is, and drawn as coin flips if it has two values."""
        if self.whole_numbers and self.highest - self.lowest == 1:
            return self.lowest + (torch.rand(expected.shape, generator=generator) < expected - self.lowest)
        rewards = expected + noise.sqrt() * torch.randn(expected.shape, generator=generator)
        return (rewards.round() if self.whole_numbers else rewards).clamp(self.lowest, self.highest)


class Regression(NamedTuple):
    """As in `Uncertainty`, with the posterior mean [users, k]."""

    features: Tensor
    mean: Tensor
    roots: Tensor
    noise: Tensor


def item_features(interest: Tensor, tags: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """A constant, the item's level, the main directions in which users differ, and tags. Also which are tags."""
    centred = interest - interest.mean(0)
    basis = torch.randn(interest.shape[1], min(_TASTES, *interest.shape), generator=generator)
    for _ in range(8):
        basis = torch.linalg.qr(centred.T @ (centred @ basis)).Q
    common = tags[:, tags.sum(0).argsort(descending=True, stable=True)[:_MOST_TAGS]].float()
    level = interest.mean(0) - interest.mean()
    parts = [torch.ones(len(level)), level / level.std().clamp_min(1e-6), basis * len(level) ** 0.5, common]
    features = torch.column_stack(parts)
    return features, torch.arange(features.shape[1]) >= features.shape[1] - common.shape[1]


def _item_variance(level: Tensor, item: Tensor, errors: Tensor) -> Tensor:
    """Each item's mean squared error, shrunk to a parabola in its level: liked items vary more."""
    counts, squares = torch.bincount(item, minlength=len(level)), torch.bincount(item, errors.square(), len(level))
    powers = torch.linalg.vander(level.double(), N=3)
    curve = powers @ torch.linalg.pinv((powers.T * counts) @ powers) @ (powers.T @ squares.double())
    usual = curve.float().clamp_min(0.1 * errors.square().mean() + 1e-8)
    return (squares + _NOISE_ROWS * usual) / (counts + _NOISE_ROWS)


def fit_uncertainty(
    features: Tensor, is_tag: Tensor, rows: tuple[Tensor, Tensor], errors: Tensor, n_users: int
) -> Regression:
    """`errors` are rewards less the item's mean interest, at rows (user, item)."""
    (user, item), (n_items, k) = rows, features.shape
    spread = _item_variance(features[:, 1], item, errors).sqrt()
    errors, features = (errors / spread[item]).double(), features.double()

    def per_user(values: np.ndarray, table: Tensor) -> Tensor:
        return torch.from_numpy(csr_array((values, (user.numpy(), item.numpy())), (n_users, n_items)) @ table.numpy())

    gram = per_user(np.ones(len(user)), (features[:, :, None] * features[:, None]).flatten(1)).view(-1, k, k)
    target = per_user(errors.numpy(), features)
    prior, noise = torch.full((k,), 0.02, dtype=torch.double), torch.tensor(0.7, dtype=torch.double)
    for _ in range(_ROUNDS):
        covariance = torch.cholesky_inverse(torch.linalg.cholesky(gram / noise + (1 / prior).diag()))
        mean = (covariance @ target[:, :, None])[:, :, 0] / noise
        second = covariance + mean[:, :, None] * mean[:, None]
        # MacKay's update, which needs far fewer rounds than plain E-M. Tags share one variance.
        parts = mean.square().mean(0), 1 - covariance.mean(0).diagonal() / prior
        size, known = (torch.where(is_tag, part[is_tag].mean(), part) for part in parts)
        prior = (size / known.clamp_min(1e-9)).clamp(1e-8, 100)
        noise = ((errors @ errors - 2 * (mean * target).sum() + (gram * second).sum()) / len(errors)).clamp_min(1e-3)
    roots = torch.linalg.cholesky(covariance).float()
    return Regression(features.float() * spread[:, None], mean.float(), roots, float(noise) * spread**2)
