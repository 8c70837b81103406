"""How far a user's true rewards may be from the estimate, as the log tells it.

Each user's rewards are a Bayesian linear regression on item features, whose prior and noise are fitted on the log.
What the user's own rows leave open is what a session can still teach.
"""

from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import pad

from recause.storage import Stored

_TASTES = 8
_MOST_TAGS = 48
_ROUNDS = 15
_NOISE_ROWS = 30  # an item's noise is shrunk as if by this many rows


class Uncertainty(Stored):
    """How far each user's true interest may be from the estimate.

    A user's error on the items is features @ roots[user] @ z, for standard normal z, plus noise.
    """

    features: Tensor  # [items, k]
    roots: Tensor  # [users, k, k]
    noise: Tensor  # [items]: the variance that no feature explains
    lowest: float
    highest: float
    whole_numbers: bool

    def on_scale(self, expected: Tensor, noise: Tensor, generator: torch.Generator) -> Tensor:
        """Draw rewards like the log's: in its range, whole if it is, and as coin flips if it has two values."""
        if self.whole_numbers and self.highest - self.lowest == 1:
            return self.lowest + (torch.rand(expected.shape, generator=generator) < expected - self.lowest)
        rewards = expected + noise.sqrt() * torch.randn(expected.shape, generator=generator)
        return (rewards.round() if self.whole_numbers else rewards).clamp(self.lowest, self.highest)


class Rows(Stored):
    """A log's rows grouped by user: user u's run from starts[u] up to starts[u + 1]. An item may have several."""

    starts: Tensor
    items: Tensor
    values: Tensor

    @classmethod
    def of(cls, n_users: int, user: Tensor, item: Tensor, values: Tensor) -> Self:
        order, starts = user.argsort(stable=True), pad(user.bincount(minlength=n_users).cumsum(0), (1, 0))
        return cls(starts=starts, items=item[order], values=values[order])

    def moments(self, features: Tensor, users: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Sum features x features and features x values over each user's rows, and squared values over all of them."""
        spans = map(slice, self.starts[users].tolist(), self.starts[users + 1].tolist(), strict=True)
        designs = (torch.column_stack([features[self.items[span]], self.values[span]]).double() for span in spans)
        products = torch.stack([design.T @ design for design in designs])
        return products[:, :-1, :-1].contiguous(), products[:, :-1, -1], products[:, -1, -1].sum()


class Regression(Stored):
    """The fitted prior, and each user's rows, from which any user's posterior follows."""

    level: Tensor  # [items]: the mean interest, which errors are measured from
    spread: Tensor  # [items]: the unit of errors
    features: Tensor  # [items, k]
    rows: Rows  # whose values are errors
    prior: Tensor  # [k] of variances
    noise: float
    lowest: float
    highest: float
    whole_numbers: bool

    def posterior(self, users: Tensor, items: Tensor) -> tuple[Tensor, Uncertainty]:
        """Return the regression's estimate of interest [users, items], and its uncertainty."""
        mean, covariance = _solve(*self.rows.moments(self.features, users)[:2], self.prior, self.noise)
        features = self.features[items] * self.spread[items, None]
        uncertainty = Uncertainty(
            features=features,
            roots=torch.linalg.cholesky(covariance).float(),
            noise=self.noise * self.spread[items] ** 2,
            lowest=self.lowest,
            highest=self.highest,
            whole_numbers=self.whole_numbers,
        )
        return self.level[items] + mean.float() @ features.T, uncertainty


def item_features(interest: Tensor, tags: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Build the regression's item features, and a mask of those that are tags.

    They are a constant, the item's level, the main directions in which users differ, and the commonest tags.
    """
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
    """Estimate each item's mean squared error, shrunk to a parabola in its level, since liked items vary more."""
    counts, squares = torch.bincount(item, minlength=len(level)), torch.bincount(item, errors.square(), len(level))
    powers = torch.linalg.vander(level.double(), N=3)
    curve = powers @ torch.linalg.pinv((powers.T * counts) @ powers) @ (powers.T @ squares.double())
    usual = curve.float().clamp_min(0.1 * errors.square().mean() + 1e-8)
    return (squares + _NOISE_ROWS * usual) / (counts + _NOISE_ROWS)


def fit_regression(
    features: Tensor, is_tag: Tensor, level: Tensor, rows: Rows, users: Tensor, rewards: Tensor
) -> Regression:
    """Fit the regression's prior and noise on the rows of `users`.

    The values of `rows` are rewards with overexposure undone. `rewards` set the scale.
    """
    item = rows.items.long()
    errors = rows.values - level[item]
    spread = _item_variance(features[:, 1], item, errors).sqrt()
    rows = rows.model_copy(update={"values": errors / spread[item]})
    gram, target, squares = rows.moments(features, users)
    count = (rows.starts[users + 1] - rows.starts[users]).sum().clamp_min(1)
    prior, noise = torch.full((features.shape[1],), 0.02, dtype=torch.double), 0.7
    for _ in range(_ROUNDS):
        mean, covariance = _solve(gram, target, prior, noise)
        # MacKay's update, which needs far fewer rounds than plain E-M. Tags share one variance.
        parts = mean.square().mean(0), 1 - covariance.diagonal(0, 1, 2).mean(0) / prior
        size, known = (torch.where(is_tag, part[is_tag].mean(), part) for part in parts)
        # The expected squared error, simplified by gram @ covariance = noise x (1 - covariance / prior).
        unexplained = squares - (mean * target).sum() + noise * len(users) * (parts[1] - parts[0] / prior).sum()
        prior, noise = (size / known.clamp_min(1e-9)).clamp(1e-8, 100), max(float(unexplained / count), 1e-3)
    return Regression(
        level=level,
        spread=spread,
        features=features,
        rows=rows,
        prior=prior,
        noise=noise,
        lowest=rewards.min().item(),
        highest=rewards.max().item(),
        whole_numbers=bool((rewards == rewards.round()).all()),
    )


def _solve(gram: Tensor, target: Tensor, prior: Tensor, noise: float) -> tuple[Tensor, Tensor]:
    """Return the posterior's mean [users, k] and covariance [users, k, k]."""
    covariance = torch.cholesky_inverse(torch.linalg.cholesky(gram / noise + (1 / prior).diag()))
    return (covariance @ target[:, :, None])[:, :, 0] / noise, covariance
