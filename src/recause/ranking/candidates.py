"""The candidates of a batch of users, and the features that the ranker sees of them."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from recause.signals.core.events import Events
from recause.signals.core.histories import Histories
from recause.signals.core.scores import BestDots, Candidates, Chart, Familiar, Proposals
from recause.signals.core.signal import Signal

POPULARITY = "trend.overall"
RELATIVE = "/relative"  # ends the name of a score that is measured against the user's ten best

_PER_FEATURE, _PER_FEATURE_WITHOUT_ORDER = 20, 40  # without order there are fewer features
_MOST_ROWS = 5000  # of a history


class Batch:
    """What all signals say about a batch of users. A feature is named like `trend.overall`."""

    def __init__(self, signals: Iterable[Signal], events: Events) -> None:
        self.histories, self.seen = Histories(events.last(_MOST_ROWS)), events.mask()
        self.scores = {
            f"{signal.name}.{name}": scores
            for signal in signals
            for name, scores in signal.scores(self.histories).items()
        }
        self.proposals = {name: scores for name, scores in self.scores.items() if isinstance(scores, Proposals)}
        self._count = _PER_FEATURE_WITHOUT_ORDER if events.clock.kind == "none" else _PER_FEATURE

    @property
    def names(self) -> list[str]:
        return [
            *self.scores,
            *(name + RELATIVE for name, scores in self.proposals.items() if not isinstance(scores, Chart)),
        ]

    def candidates(self, k: int, include_seen: bool, barred: np.ndarray | None = None) -> Candidates:
        """Return the union of each feature's best items: at least `k` for a user, if that many are allowed.

        Args:
            barred: [items] or [users, items] of bool, the items that may not be listed.
        """
        count, off_limits = max(self._count, k // 2), self._nothing if barred is None else self._nothing | barred
        unseen = self.seen if barred is None else self.seen | barred
        has_repeats = any(isinstance(scores, Familiar) for scores in self.proposals.values())
        parts = []
        for name, scores in self.proposals.items():
            is_familiar = isinstance(scores, Familiar)
            if is_familiar and not include_seen:
                continue
            # Where a signal proposes repeats, the others keep their places for new items.
            hidden = off_limits if is_familiar or (include_seen and not has_repeats) else unseen
            is_usual = count == self._count and hidden is self._usually_hidden(scores)
            parts.append(self._best[name] if is_usual else scores.best(count, hidden))
        if (k > count or include_seen) and POPULARITY in self.proposals:
            parts.append(self.proposals[POPULARITY].best(k, off_limits if include_seen else unseen))
        return Candidates(
            _distinct(np.hstack([np.where(values > -np.inf, items, -1) for values, items in parts])), self.seen.shape[1]
        )

    def features(self, names: Sequence[str], candidates: Candidates) -> np.ndarray:
        """Return [users, features, places]. They depend on the user and the item alone, and not on other candidates."""
        users, places = candidates.items.shape
        table = np.zeros((users, len(names), places), np.float32)
        place = {name: index for index, name in enumerate(names)}
        for name, scores in self.scores.items():
            if name in place or name + RELATIVE in place:
                values = scores.at(candidates)
                if name in place:
                    table[:, place[name]] = values
                if name + RELATIVE in place:
                    best = self._best[name][0][:, :10]
                    level = np.where(best > -np.inf, best, 0).sum(1, keepdims=True) / 10
                    is_logit = isinstance(scores, BestDots)
                    table[:, place[name + RELATIVE]] = (
                        values - level if is_logit else values / np.maximum(np.abs(level), 1e-6)
                    )
        return table

    @cached_property
    def _best(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        return {name: scores.best(self._count, self._usually_hidden(scores)) for name, scores in self.proposals.items()}

    def _usually_hidden(self, scores: Proposals) -> np.ndarray:
        return self._nothing if isinstance(scores, Familiar) else self.seen

    @cached_property
    def _nothing(self) -> np.ndarray:
        return np.zeros(self.seen.shape, dtype=bool)


def _distinct(items: np.ndarray) -> np.ndarray:
    """Move each row's distinct items to its front, and drop the columns that are then all -1."""
    items = np.sort(items.astype(np.int32), axis=1)
    items[:, 1:][items[:, 1:] == items[:, :-1]] = -1
    items = -np.sort(-items, axis=1)
    return items[:, : max(1, (items >= 0).sum(1).max())]
