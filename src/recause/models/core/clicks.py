"""What a model trains on: the clicks, and whatever else their log knows."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from recause.data.columns import CLICK, ITEM, REWARD, USER, WEIGHT
from recause.data.log import Log, are_impressions
from recause.errors import RecauseError
from recause.models.core.features import Features
from recause.models.core.pairs import Pairs


class Impressions(NamedTuple):
    """Every logged pair. One that was shown several times is clicked if it ever was, and has its best reward."""

    pairs: Pairs
    clicked: Tensor  # [pairs] of 0 and 1
    grade: Tensor  # [pairs]: the reward, from 0 for the log's lowest to 1 for its highest


class Clicks(Pairs):
    """The clicked pairs. With their `log`, a model may also ask for its impressions and features.

    If the log's rows have weights, a pair's `weight` is its highest, scaled so that their mean is 1.
    """

    def __init__(self, user: np.ndarray, item: np.ndarray, shape: Sequence[int], log: Log | None = None) -> None:
        if len(user) == 0:
            raise RecauseError("The log has no clicks to learn from.")
        super().__init__(user, item, shape)
        self.log = log
        if log is not None and WEIGHT in log.rows:
            highest = self.merged(self.column(WEIGHT), np.maximum)
            self.weight = torch.as_tensor(highest / highest.mean()).float() if highest.any() else None

    @classmethod
    def from_log(cls, log: Log) -> Self:
        clicked = log.rows[CLICK].to_numpy()
        chosen = slice(None) if clicked.all() else clicked
        return cls(log.rows[USER].to_numpy()[chosen], log.rows[ITEM].to_numpy()[chosen], log.shape, log)

    def column(self, name: str) -> np.ndarray:
        """Return a column of the log's clicked rows."""
        assert self.log is not None
        return self.log.rows[name].to_numpy()[self.log.rows[CLICK].to_numpy()]

    def merged(self, values: np.ndarray, merge: np.ufunc) -> np.ndarray:
        """Merge the `values` of each pair's clicked rows, starting from 0, as with np.add or np.maximum: [clicks]."""
        result = np.zeros(len(self))
        merge.at(result, self._pair_of_row, values.astype(float, copy=False))
        return result

    @cached_property
    def _pair_of_row(self) -> np.ndarray:
        return np.unique(self.column(USER).astype(np.int64) * self.n_items + self.column(ITEM), return_inverse=True)[1]

    @cached_property
    def impressions(self) -> Impressions | None:
        """The logged pairs, if enough rows are unclicked to say what was shown."""
        if self.log is None or not are_impressions(len(self.log.rows), int(self.log.rows[CLICK].sum())):
            return None
        return self._logged

    @cached_property
    def graded(self) -> Impressions | None:
        """The logged pairs, if they are impressions or if the clicks' rewards differ."""
        return self.impressions or (self._logged if self.log and np.ptp(self.column(REWARD)) else None)

    @cached_property
    def _logged(self) -> Impressions:
        assert self.log is not None
        rows = self.log.distinct().rows
        reward = rows[REWARD].to_numpy()
        low, high = np.quantile(reward, [0.01, 0.99])
        clicked = torch.tensor(rows[CLICK].to_numpy(np.float32))
        grade = torch.tensor((reward - low) / (high - low)).float().clamp(0, 1) if high > low else clicked
        pairs = Pairs(rows[USER].to_numpy(), rows[ITEM].to_numpy(), self.shape)
        if self.weight is not None:
            pairs.weight = torch.ones(len(pairs)).masked_scatter_(clicked.bool(), self.weight)
        return Impressions(pairs, clicked, grade)

    @property
    def shown(self) -> Pairs:
        """The pairs known to have been shown: all that the log has."""
        return self._logged.pairs if self.log and self.log.has_impressions else self

    @cached_property
    def user_features(self) -> Features | None:
        return Features.of(self.log.users) if self.log else None

    @cached_property
    def item_features(self) -> Features | None:
        return Features.of(self.log.items) if self.log else None

    @property
    def noise(self) -> float:
        """The clicks' noise level: about the largest singular value of as many random clicks, once centred."""
        return math.sqrt(len(self) / self.n_items) + math.sqrt(len(self) / self.n_users)

    @cached_property
    def normalised(self) -> Tensor:
        """Each click's weight, 1 / sqrt(its user's clicks x its item's clicks): [clicks]."""
        return (self.per_user.index_select(0, self.user) * self.per_item.index_select(0, self.item)).rsqrt()

    def where(self, keep: Tensor) -> Clicks:
        """Return the clicks that the mask or rising indices `keep` select, without the log."""
        kept = Clicks(self.user[keep].numpy(force=True), self.item[keep].numpy(force=True), self.shape)
        kept.weight = None if self.weight is None else self.weight[keep]
        return kept

    def transposed(self) -> Clicks:
        return Clicks(self.item.numpy(force=True), self.user.numpy(force=True), self.shape[::-1])

    def popularity_exposure(self, power: float, smoothing: float = 0) -> Tensor:
        """Estimate exposure as (clicks / most clicks) ** power, with `smoothing` added to both counts: [items]."""
        return ((self.per_item + smoothing) / (self.per_item.max() + smoothing)) ** power
