"""Initial values and penalty weights for the preference logit."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import pad

from recause.models.core.clicks import Clicks
from recause.models.core.features import Features
from recause.models.core.heads import Graph, Head, Pool
from recause.models.core.loss import Loss
from recause.models.core.scorers import Factors
from recause.models.core.settings import FactorConfig

_POWER_ITERATIONS = 3
_LENGTH = 0.5
_NOISE = 0.01
_MOST_GIVEN_FACTORS = 32


def preference_head(
    clicks: Clicks, loss: Loss, config: FactorConfig, generator: torch.Generator, exposure: Tensor | float = 1.0
) -> Head:
    """Build the initial preference head. A spectral start also sets each item to its click rate, given `exposure`."""
    bias = torch.zeros(clicks.n_items)
    if config.start == "random":
        users, items = (xavier(size, config.dimension, generator) for size in (clicks.n_users, clicks.n_items))
    else:
        users, items = spectral_start(clicks, config.dimension, generator)
        smoothed = clicks.per_item + 1
        activity = 1 if loss.user_weight is None else loss.user_weight.mean()
        rate = smoothed / (smoothed + activity * loss.item_weight * (clicks.n_users - clicks.per_item))
        level = torch.logit(rate / exposure, eps=0.05)
        if config.item_bias:
            bias = level
        else:  # the weakest factor stands in for it
            users[:, 0], items[:, 0] = 1, level
    l2 = config.regularization * noise_level(clicks, loss)
    head = Head.of(users, items, bias, None, l2, config.bias_regularization * l2 if config.item_bias else None)
    if config.graph_layers:
        head = replace(head, graph=Graph(clicks, config.graph_layers))
    return _with_features(head, clicks, config)


def _with_features(head: Head, clicks: Clicks, config: FactorConfig) -> Head:
    if config.feature_scale and clicks.item_features:
        given = config.feature_scale * clicks.item_features.principal(_MOST_GIVEN_FACTORS)
        count = given.shape[1]
        tables = Factors(users=pad(head.tables.users, (count, 0)), items=torch.cat([given, head.tables.items], dim=1))
        head = replace(head, tables=tables, dimension=head.dimension + count, given=count)

    def pool(features: Features | None) -> Pool | None:
        if features is None:
            return None
        l2 = features.typical_count * (1 - config.feature_share) / config.feature_share
        return Pool(features, pad(torch.full((head.dimension,), l2), (0, 1), value=1))  # a bias follows tags freely

    if config.feature_share:
        head = replace(head, user_pool=pool(clicks.user_features), item_pool=pool(clicks.item_features))
    return head


def noise_level(clicks: Clicks, loss: Loss) -> float:
    """Estimate the largest singular value that the gradient would have if the clicks were placed at random.

    An L2 weight near this erases any factor that noise could explain, so one range of `regularization`
    serves logs of every size.
    """
    users = clicks.n_users if loss.user_weight is None else loss.user_weight.sum()
    nonclicks = float(loss.item_weight.sum() * users)
    surprise = nonclicks / (nonclicks + len(clicks))
    return surprise * clicks.noise


def xavier(rows: int, columns: int, generator: torch.Generator) -> Tensor:
    """Draw a table [rows, columns] by Xavier's uniform initialization."""
    return torch.nn.init.xavier_uniform_(torch.empty(rows, columns), generator=generator)


def spectral_start(clicks: Clicks, dimension: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Find initial factors by power iterations on the degree-normalised clicks.

    Returns [users, dimension] and [items, dimension], weakest first. The top singular vector is popularity, which the
    item bias holds, so that one is projected out.
    """
    values, popularity = clicks.normalised, clicks.per_item.sqrt()[:, None]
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
    strength, axes = torch.linalg.eigh((users.T @ users).double())
    strength = strength.clamp_min(0) / strength.max().clamp_min(1e-12)
    users, items = users @ (axes * strength).float(), items @ (axes * strength**1.5).float()
    return _rescaled(users), _rescaled(items) + _NOISE * random


def _rescaled(table: Tensor) -> Tensor:
    return table * (_LENGTH / table.square().sum(1).mean().sqrt().clamp_min(1e-6))
