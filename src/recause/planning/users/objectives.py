"""The losses of the user models. Each gives a batch's mean loss over the variance of rewards."""

from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from recause.data.columns import ITEM, REWARD, TIME, USER
from recause.data.log import Log
from recause.planning.overexposure import DECAY_STEPS, Fatigue, Repetition, Timeline, satisfaction
from recause.planning.users.deepfm import DeepFM
from recause.planning.users.model import UserModelConfig
from recause.planning.users.user_log import unlogged_items

_LEVEL_PACE = 4  # the shared level may be far from its start, so Adam moves it in longer steps
_PERIODS, _POPULARITY_POWER = 5, 0.1


class Overexposure(nn.Module):
    """Learns overexposure as sensitivity x unendurableness x repetition.

    Sensitivity and unendurableness are log-normal around a shared level, which keeps them positive. Repetition is
    computed once for each of `DECAY_STEPS`, and the learned decay interpolates between them.
    """

    def __init__(self, shape: tuple[int, int], decay_steps: float | None) -> None:
        super().__init__()
        self.user, self.item = (nn.Parameter(torch.zeros(size)) for size in shape)
        self.level, self.decay = nn.Parameter(torch.tensor(-0.25)), nn.Parameter(torch.tensor(0.0))
        self._fixed = None if decay_steps is None else torch.tensor(decay_steps / DECAY_STEPS[0]).log2()

    def _decay_index(self) -> Tensor:
        return (len(DECAY_STEPS) - 1) * self.decay.sigmoid() if self._fixed is None else self._fixed

    def forward(self, repetition: Tensor, user: Tensor, item: Tensor) -> Tensor:
        """Return the overexposure [n] of pairs with repetition [n, decays]."""
        nearness = 1 - (torch.arange(len(DECAY_STEPS)) - self._decay_index()).abs()
        blend = nearness * (nearness >= 0)  # the decay starts exactly on a value, where `clamp` would pass no gradient
        strength = _LEVEL_PACE * self.level + self.user.index_select(0, user) + self.item.index_select(0, item)
        return strength.exp() * (repetition @ blend)

    def penalty(self) -> Tensor:
        return self.user.square().sum() + self.item.square().sum()

    @torch.no_grad()
    def fatigue(self) -> Fatigue:
        sensitivity, steps = (
            (_LEVEL_PACE * self.level + self.user).exp(),
            DECAY_STEPS[0] * 2 ** self._decay_index().item(),
        )
        return Fatigue(sensitivity=sensitivity, unendurableness=self.item.exp(), decay_steps=steps)


class SquaredError(nn.Module):
    """The squared error of interest / (1 + overexposure), or of interest alone without `repetition`.

    Its methods take row numbers of the log.
    """

    def __init__(
        self, log: Log, training: Tensor, interest: nn.Module, repetition: Repetition | None, config: UserModelConfig
    ) -> None:
        super().__init__()
        self.log, self.interest, self.repetition, self.config = log, interest, repetition, config
        self.user, self.item, self.reward = (torch.tensor(log.rows[name].to_numpy()) for name in (USER, ITEM, REWARD))
        self.centre, self.spread = self.reward[training].mean(), self.reward[training].std()
        self.overexposure = Overexposure(log.shape, config.decay_steps) if repetition else None

    def score(self, row: Tensor, item: Tensor) -> Tensor:
        return self.centre + self.spread * self.interest(self.user[row], item[row])

    def discount(self, row: Tensor) -> Tensor:
        """Return the rows' overexposure, or 0 if it is not modelled."""
        if not (self.overexposure and self.repetition):
            return torch.zeros(())
        return self.overexposure(self.repetition.values.index_select(0, row), self.user[row], self.item[row])

    def predict(self, row: Tensor) -> Tensor:
        return satisfaction(self.score(row, self.item), self.discount(row))

    def forward(self, row: Tensor) -> Tensor:
        return (self.predict(row) - self.reward[row]).square().mean() / self.spread**2

    @cached_property
    def negative(self) -> Tensor:
        """For each row, a random item that its user has no row with."""
        return torch.as_tensor(unlogged_items(self.log))


class DiscountedBPR(SquaredError):
    """The slides' loss: a logged item's satisfaction should beat an unlogged one's. It never sees a reward."""

    @cached_property
    def _negative_repetition(self) -> Tensor:
        return Timeline(self.log, self.config.session_gap).repetition_by_decay(self.negative.numpy(force=True)).values

    def forward(self, row: Tensor) -> Tensor:
        other = self.score(row, self.negative)
        if self.overexposure:
            discount = self.overexposure(self._negative_repetition[row], self.user[row], self.negative[row])
            other = satisfaction(other, discount)
        return softplus(other - self.predict(row)).mean() / self.spread**2


class Static(SquaredError):
    """The DeepFM baseline: squared error, plus BPR against an unlogged item."""

    def losses(self, row: Tensor, popularity: Tensor | float = 1) -> Tensor:
        both = torch.stack([self.item[row], self.negative[row]])
        logged, other = self.centre + self.spread * self.interest(self.user[row], both)
        return ((logged * popularity - self.reward[row]) ** 2 + softplus(other - logged)) / self.spread**2

    def forward(self, row: Tensor) -> Tensor:
        return self.losses(row).mean()

    @cached_property
    def counts(self) -> Tensor:
        return torch.bincount(self.item, minlength=len(self.log.items)).float()


class IPS(Static):
    """The inverse propensity baseline, in which each row weighs 1 / its item's rows.

    Weights have mean 1, or the L2 term would swamp them.
    """

    def forward(self, row: Tensor) -> Tensor:
        mean_weight = (self.counts > 0).sum() / len(self.item)
        return (self.losses(row) / self.counts[self.item[row]]).mean() / mean_weight


class PD(Static):
    """Popularity deconfounding (Zhang et al. 2021): popularity explains part of a reward, and play leaves it out."""

    @cached_property
    def popularity(self) -> Tensor:
        """Each row's popularity, from its item's share of the rows in that fifth of the time span.

        Rows without a time are one period.
        """
        rows = self.log.rows
        period = pd.cut(rows[TIME], _PERIODS, labels=False).fillna(-1) if self.log.has_times else rows[USER] * 0
        share = rows.groupby([period, ITEM])[USER].transform("size") / rows.groupby(period)[USER].transform("size")
        return torch.tensor(share.to_numpy(np.float32)) ** _POPULARITY_POWER

    def predict(self, row: Tensor) -> Tensor:
        return self.score(row, self.item) * self.popularity[row]

    def forward(self, row: Tensor) -> Tensor:
        return self.losses(row, self.popularity[row]).mean()


class DICE(Static):
    """DICE (Zheng et al. 2021): conformity should favour the more popular item, and interest explain the rest."""

    def __init__(
        self, log: Log, training: Tensor, interest: DeepFM, repetition: Repetition | None, config: UserModelConfig
    ) -> None:
        super().__init__(log, training, interest, repetition, config)
        self.sides = interest.users, interest.items
        self.deep = nn.Sequential(
            nn.Linear(2 * config.dimension, config.hidden), nn.ReLU(), nn.Linear(config.hidden, 1)
        )

    def _halves(self, user: Tensor, item: Tensor) -> Tensor:
        """Score the interest halves and the conformity halves of the embeddings, by one shared network: [n, 2]."""
        users, items = (
            side.by_id.index_select(0, index)[:, :-1].unflatten(1, (2, -1))
            for side, index in zip(self.sides, (user, item), strict=True)
        )
        return (users * items).sum(2) + self.deep(torch.cat([users, items], dim=2))[:, :, 0]

    def forward(self, row: Tensor) -> Tensor:
        user, item, other = self.user[row], self.item[row], self.negative[row]
        interest, conformity = (self._halves(user, item) - self._halves(user, other)).T
        popular = self.counts[item] > self.counts[other]
        extra = torch.where(popular, softplus(-conformity), softplus(conformity) + softplus(-interest))
        return (self.losses(row) + extra / self.spread**2).mean()


STATIC: dict[str, type[SquaredError]] = {"deepfm": Static, "ips": IPS, "pd": PD, "dice": DICE}
