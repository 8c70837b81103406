"""Repetition: the sum, over a session's earlier items, of exp(-elapsed / (decay x similarity)).

Similarity is the Jaccard overlap of two items' tags. Overexposure is repetition times the user's sensitivity
and the item's unendurableness, and it divides interest by 1 + overexposure.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from recause.data.columns import ITEM, TIME, USER
from recause.data.log import Log, tag_matrix
from recause.planning.tags import Shortlist
from recause.storage import Stored

DECAY_STEPS = (0.5, 1, 2, 4, 8, 16, 32)  # in usual gaps between two items of a session

_NEGLIGIBLE_DECAYS = 12  # exp(-12) is 6e-6
_FADED = -30  # the least exponent, which keeps faded effects out of the denormal range, where arithmetic is slow
_LEAST_SECONDS = 1.0  # rows with equal times count as this far apart
_ROWS_PER_BLOCK = 1 << 15


class Fatigue(Stored):
    """How rewards fall with repetition."""

    sensitivity: Tensor  # [users]
    unendurableness: Tensor  # [items]
    decay_steps: float

    def strength(self, user: Tensor, item: Tensor) -> Tensor:
        return self.sensitivity[user] * self.unendurableness[item]


class Repetition(Stored):
    """Each row's repetition under each of `DECAY_STEPS`.

    `step_seconds` is the usual gap. It is None, and `values` empty, if no session has two rows.
    """

    values: Tensor  # [rows, DECAY_STEPS]
    step_seconds: float | None


class RunningRepetition:
    """The repetition of each item on a shortlist, as sessions go step by step."""

    def __init__(self, shortlist: Shortlist, decay_steps: float, sessions: int, horizon: int) -> None:
        self._shortlist, self._decay_steps, self._step = shortlist, decay_steps, 0
        # Per played item: its fading on each listed one, and what is left of its effect.
        self._fading, self._effect = torch.empty(2, horizon, sessions, shortlist.items.shape[1])

    def after(self, item: Tensor) -> Tensor:
        """Record that each session played `item`, and return the new repetition: [sessions, listed items]."""
        self._fading[self._step] = fading(self._shortlist.similarity(item), self._decay_steps)
        self._effect[self._step] = 1
        self._step += 1
        return self._effect[: self._step].mul_(self._fading[: self._step]).clamp_min_(math.exp(_FADED)).sum(0)


def fading(similarity: Tensor, decay_steps: float, steps: Tensor | int = 1) -> Tensor:
    """Return the share of one item's effect on another that is left after so many steps."""
    return (-steps / decay_steps / similarity).clamp_min_(_FADED).exp_()


def satisfaction(interest: Tensor, overexposure: Tensor) -> Tensor:
    """Return the expected reward: interest, discounted by overexposure."""
    return interest / (1 + overexposure)


def measure_repetition(log: Log, session_gap: float) -> Repetition:
    """Measure each row's repetition, in sessions that end after `session_gap` seconds without a row."""
    return Timeline(log, session_gap).repetition_by_decay()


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

    def rows_after(self, steps: int) -> np.ndarray:
        """Return the log's rows that have at least this many before them in their session."""
        return self._order[self._step >= steps]

    def repetition_by_decay(self, instead: np.ndarray | None = None) -> Repetition:
        """Measure each row's repetition under each of `DECAY_STEPS`. `instead` is as in `similar_pairs`."""
        if not len(self._gaps):
            return Repetition(values=torch.zeros(0, len(DECAY_STEPS)), step_seconds=None)
        seconds = max(float(np.median(self._gaps)), _LEAST_SECONDS)
        values = self.repetition([seconds * steps for steps in DECAY_STEPS], instead)
        return Repetition(values=torch.as_tensor(values), step_seconds=seconds)

    def repetition(self, decays: Sequence[float], instead: np.ndarray | None = None) -> np.ndarray:
        """Measure each row's repetition under each decay, in seconds: [rows, decays]. It is 0 without a time."""
        rates = -1 / np.asarray(decays, dtype=np.float32)
        total = np.zeros((len(self._log.rows), len(decays)), dtype=np.float32)
        for row, elapsed, similarity in self.similar_pairs(_NEGLIGIBLE_DECAYS * max(decays), instead=instead):
            total[row] += np.exp(np.outer((elapsed / similarity).astype(np.float32), rates).clip(min=_FADED))
        return total

    def similar_pairs(
        self, seconds: float = np.inf, steps: float = np.inf, instead: np.ndarray | None = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield rows that follow a similar item within `seconds` and `steps`, with the time between and the similarity.

        A row occurs at most once in each yield, and its nearest pair first. With `instead`, each row is taken to
        show that item, after the same history.
        """
        item = self._log.rows[ITEM].to_numpy()[self._order]
        shown = item if instead is None else instead[self._order]
        tags = np.packbits(tag_matrix(self._log.items), axis=1)
        tags = np.pad(tags, ((0, 0), (0, -tags.shape[1] % 8))).view(np.uint64)
        for start in range(0, len(item), _ROWS_PER_BLOCK):  # a block's rows stay in the cache over all lags
            now, lag = start + np.flatnonzero(self._step[start : start + _ROWS_PER_BLOCK]), 1
            while len(now) and lag <= steps:
                elapsed = np.maximum(self._time[now] - self._time[now - lag], _LEAST_SECONDS)
                this, earlier = shown[now], item[now - lag]
                ours, theirs = tags.take(this, axis=0), tags.take(earlier, axis=0)
                alike = np.flatnonzero((ours & theirs).any(1) | (this == earlier))
                ours, theirs = ours[alike], theirs[alike]
                shared, either = (np.bitwise_count(bits).sum(1) for bits in (ours & theirs, ours | theirs))
                yield self._order[now[alike]], elapsed[alike], np.maximum(shared, 1) / np.maximum(either, 1)
                lag += 1
                now = now[(self._step[now] >= lag) & (elapsed < seconds)]
