"""Repetition: the sum, over a session's earlier items, of exp(-elapsed / (decay x similarity)).

Similarity is the Jaccard overlap of two items' tags. Overexposure is repetition times the user's sensitivity
and the item's unendurableness, and it divides interest by 1 + overexposure.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from recause.data.columns import ITEM, TIME, USER
from recause.data.log import Log, tag_matrix

_NEGLIGIBLE_DECAYS = 12  # exp(-12) is 6e-6
_LEAST_SECONDS = 1.0  # rows with equal times count as this far apart


def similarity_table(tags: Tensor) -> Tensor:
    """tags [items, tags] of bool -> [items, items]. An item without tags is similar only to itself."""
    shared = tags.float() @ tags.float().T
    sizes = shared.diagonal()
    return (shared / (sizes[:, None] + sizes - shared).clamp_min(1)).fill_diagonal_(1)


def step_fading(similarity: Tensor, decay_steps: float) -> Tensor:
    """What is left of one item's effect on another after a step. After n steps it is this to the power n."""
    return torch.exp(-1 / (decay_steps * similarity))


def satisfaction(interest: Tensor, overexposure: Tensor) -> Tensor:
    return interest / (1 + overexposure)


class Timeline:
    """A log's timed rows in each user's order, cut into sessions wherever the gap exceeds `session_gap`."""

    def __init__(self, log: Log, session_gap: float) -> None:
        time, user = log.rows[TIME].to_numpy(), log.rows[USER].to_numpy()
        timed = np.flatnonzero(~np.isnan(time))
        self._log = log
        self._order = timed[np.lexsort((time[timed], user[timed]))]
        self._time = time[self._order]
        gaps = np.diff(self._time, prepend=-np.inf)
        continues = (np.diff(user[self._order], prepend=-1) == 0) & (gaps <= session_gap)
        rows = np.arange(len(timed))
        self._step = rows - np.maximum.accumulate(np.where(continues, 0, rows))
        self._gaps = gaps[continues]

    @property
    def step_seconds(self) -> float | None:
        """The usual time between two items of a session, or None if no session has two."""
        return max(float(np.median(self._gaps)), _LEAST_SECONDS) if len(self._gaps) else None

    def repetition(self, decays: Sequence[float]) -> np.ndarray:
        """For each row of the log and each decay in seconds: [rows, decays]. It is 0 without a time."""
        item = self._log.rows[ITEM].to_numpy()[self._order]
        tags = np.packbits(tag_matrix(self._log.items), axis=1)
        rates = -1 / np.asarray(decays, dtype=np.float32)
        total = np.zeros((len(self._log.rows), len(decays)), dtype=np.float32)
        now, lag = np.flatnonzero(self._step >= 1), 1
        while len(now):
            elapsed = np.maximum(self._time[now] - self._time[now - lag], _LEAST_SECONDS)
            this, earlier = tags[item[now]], tags[item[now - lag]]
            shared, either = (np.bitwise_count(bits).sum(1) for bits in (this & earlier, this | earlier))
            similarity = np.where(item[now] == item[now - lag], 1, shared / np.maximum(either, 1))
            alike = np.flatnonzero(similarity)
            distance = (elapsed[alike] / similarity[alike]).astype(np.float32)
            total[self._order[now[alike]]] += np.exp(np.outer(distance, rates))
            lag += 1
            now = now[(self._step[now] >= lag) & (elapsed < _NEGLIGIBLE_DECAYS * max(decays))]
        return total
