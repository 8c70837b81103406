"""Scoring a model by held-out clicks, for logs that have no randomly exposed rows."""

from collections.abc import Iterable
from typing import Self

import numpy as np
import pandas as pd
import torch

from recause.data.columns import CLICK, USER
from recause.data.future import split_future
from recause.data.log import Log
from recause.data.splits import LOGGED
from recause.evaluation.protocols import click_weights, indices, rank_rows, ranked_table
from recause.models.core.clicks import Clicks
from recause.models.core.pairs import Pairs
from recause.models.core.scorers import Scorer

_SHORT_LIST, _LONG_LIST = 20, 500
_LEAST_RIVALS = 128
_MOST_FUTURE_USERS = 3000


class FutureObjective:
    """Scores a fit of `clicks`, which are the earlier rows of a log, by a metric on its last tenth."""

    def __init__(self, log: Log, protocols: Iterable[str], metric: str, cutoff: int) -> None:
        split, rng = split_future(log), np.random.default_rng(0)
        self.clicks, self._metric, self._cutoff = Clicks.from_log(split.earlier), metric, cutoff
        self._rows = {}
        for protocol in protocols:
            rows = split.clicks[protocol]
            self._rows[protocol] = rows[rows[USER].isin(rng.permutation(rows[USER].unique())[:_MOST_FUTURE_USERS])]

    def __call__(self, scorer: Scorer) -> np.ndarray:
        """Return the mean metric under each protocol."""
        ranked = (rank_rows(name, scorer, rows, self.clicks, None, [self._cutoff]) for name, rows in self._rows.items())
        return np.array([values[self._metric].mean() for _, values in ranked])


class ClickObjective:
    """Scores a fit by the weighted, discounted gain of held-out clicks in a list of `length` random items."""

    def __init__(self, protocol: str, training: Clicks, rows: pd.DataFrame, length: int = _SHORT_LIST) -> None:
        self._protocol, self._length = protocol, length
        self._user, self._item = indices(rows[rows[CLICK]])
        self._weights = click_weights(protocol, training, self._item)
        self._users, self._row = self._user.unique(return_inverse=True)
        rivals = np.random.default_rng(0).permutation(training.n_items)[: max(length, _LEAST_RIVALS)]
        self._rivals = torch.as_tensor(rivals)

        # A rival that the user clicked is no rival.
        column = torch.full((training.n_items,), len(rivals)).index_put_((self._rivals,), torch.arange(len(rivals)))
        clicked = torch.zeros(len(self._users), len(rivals) + 1, dtype=torch.bool)
        held = Pairs(self._user.numpy(force=True), self._item.numpy(force=True), training.shape)
        for part in (training, held):
            row, item = part.lists.of(self._users)
            clicked[row, column[item]] = True
        self._counts = (~clicked[:, :-1]).float().index_select(0, self._row)
        self._counts /= self._counts.sum(1, keepdim=True).clamp_min(1)

    @classmethod
    def under(cls, protocol: str, training: Clicks, rows: pd.DataFrame) -> Self:
        """Build the objective for a protocol. The logged ones test the very top of all items, so get a long list."""
        return cls(protocol, training, rows, _LONG_LIST if protocol in LOGGED else _SHORT_LIST)

    def __call__(self, scorer: Scorer) -> np.ndarray:
        table = ranked_table(self._protocol, scorer)
        rivals = table.rows(self._users, self._rivals).index_select(0, self._row)
        lead = rivals.sub_(table.at(self._user, self._item)[:, None]).sign_().mul_(self._counts).sum(1)
        gain = 1 / torch.log2(2 + (self._length - 1) * (lead + 1) / 2)
        return (gain * self._weights).mean()[None].numpy(force=True)
