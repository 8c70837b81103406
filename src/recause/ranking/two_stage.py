"""Fitted signals and a ranker together: they answer what each user will take next."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from pydantic import SerializeAsAny, field_validator

from recause import devices
from recause.models.core.top import Best
from recause.ranking.candidates import Batch
from recause.ranking.ranker import Ranker
from recause.signals import signals
from recause.signals.core.events import Clock, Events
from recause.signals.core.scores import Candidates
from recause.signals.core.signal import Past, Signal
from recause.storage import Stored

_MOST_USERS, _MOST_CELLS, _MOST_PLACES = 256, 1 << 23, 1 << 15  # in a batch
NO_REASON = "among the best of the rest"

# Takes some users, and returns the items that their lists may not have: [items] or [users, items] of bool.
Barred = Callable[[np.ndarray], np.ndarray]


class Signals(Stored):
    """The signals that a log can feed, fitted on its rows before some cutoff."""

    clock: Clock
    by_name: dict[str, SerializeAsAny[Signal]]

    @field_validator("by_name", mode="before")
    @classmethod
    def _as_their_classes(cls, stored: Mapping[str, Any]) -> dict[str, Signal]:
        return {name: signals[name].model_validate(fields) for name, fields in stored.items()}

    @classmethod
    def fit(cls, past: Past) -> Self:
        """Fit each signal that suits the log."""
        kinds = [kind for kind in signals.all.values() if kind.suits(past)]
        return cls(clock=past.events.clock, by_name={kind.name: kind.fit(past) for kind in kinds})

    def refit(self, past: Past) -> Signals:
        """Fit the same signals on other rows about the same items."""
        fitted = {
            name: signal.fit(past) if signal.learns_from_rows else signal for name, signal in self.by_name.items()
        }
        return Signals(clock=past.events.clock, by_name=fitted)

    def batches(self, events: Events, places: int = 0) -> Iterator[tuple[np.ndarray, Batch]]:
        """Yield some of the users of `events` at a time, with what the signals say about them.

        Users with histories of like length go together, which keeps the padding small.
        """
        size = max(1, min(_MOST_USERS, _MOST_CELLS // events.shape[1], _MOST_PLACES // max(places, 1)))
        order = events.per_user.argsort(kind="stable")
        for start in range(0, len(order), size):
            users = order[start : start + size]
            yield users, Batch(self.by_name.values(), events.of_users(users))


class Rankers(Stored):
    """The ranker that was kept for each kind of list, and how it did on the log's last rows."""

    unseen: Ranker
    with_seen: Ranker
    comparison: pd.DataFrame  # as in `Check`
    curve: pd.DataFrame  # the loss by step


class TwoStage(Stored):
    """Its methods take the rows of the users in question, who are numbered from 0. They compute on the CPU."""

    signals: Signals
    rankers: Rankers

    def best(
        self,
        events: Events,
        k: int,
        include_seen: bool,
        barred: Barred | None = None,
        ids: np.ndarray | None = None,
    ) -> tuple[Best, np.ndarray | None]:
        """Return up to `k` items for each user, less the `barred`. With the items' `ids`, also give reasons."""
        ranker, k = self.rankers.with_seen if include_seen else self.rankers.unseen, min(k, events.shape[1])
        values, items = np.full((events.shape[0], k), -np.inf, np.float32), np.zeros((events.shape[0], k), np.int64)
        reasons = None if ids is None else np.empty(values.shape, np.dtypes.StringDType())
        with devices.computing_on("cpu"):
            for users, batch in self.signals.batches(events, k):
                candidates = batch.candidates(k, include_seen, barred(users) if barred else None)
                features = batch.features(ranker.features, candidates)
                scores = np.where(candidates.items >= 0, ranker.score(features), -np.inf)
                places = np.argsort(-scores, axis=1, kind="stable")[:, :k]
                filled = users, slice(places.shape[1])
                values[filled], items[filled] = (
                    np.take_along_axis(part, places, 1) for part in (scores, candidates.items)
                )
                if reasons is not None and ids is not None:
                    reasons[filled] = self._reasons(batch, ranker, candidates, features, places, ids)
        row, place = np.nonzero(values > -np.inf)
        best = Best(*map(torch.from_numpy, (row, place, items[row, place], values[row, place].astype(float))))
        return best, None if reasons is None else reasons[row, place]

    def score(self, events: Events, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        """Return the score of each pair, as a list would give it."""
        keys, pair = np.unique(user.astype(np.int64) * events.shape[1] + item, return_inverse=True)
        starts = np.searchsorted(keys, np.arange(events.shape[0] + 1) * events.shape[1])
        counts, scores = np.diff(starts), np.empty(len(keys))
        with devices.computing_on("cpu"):
            for users, batch in self.signals.batches(events, int(np.quantile(counts, 0.99)) if len(counts) else 0):
                places = starts[users, None] + np.arange(counts[users].max())
                valid = places < starts[users + 1, None]
                items = np.where(valid, keys.take(places, mode="clip") % events.shape[1], -1)
                candidates, seen = Candidates(items, events.shape[1]), np.take_along_axis(batch.seen, items, 1)
                for ranker, chosen in ((self.rankers.unseen, valid & ~seen), (self.rankers.with_seen, valid & seen)):
                    if chosen.any():
                        scores[places[chosen]] = ranker.score(batch.features(ranker.features, candidates))[chosen]
        return scores[pair]

    def _reasons(
        self,
        batch: Batch,
        ranker: Ranker,
        candidates: Candidates,
        features: np.ndarray,
        places: np.ndarray,
        ids: np.ndarray,
    ) -> np.ndarray:
        """Give each listed item the words of the signal that lifts it most above the user's mean candidate."""
        valid = (candidates.items >= 0)[:, None]
        mean = (features * valid).sum(2, keepdims=True) / np.maximum(valid.sum(2, keepdims=True), 1)
        listed = np.take_along_axis(features, places[:, None], 2)
        user, item = (
            np.indices(places.shape)[0].ravel(),
            np.take_along_axis(candidates.items, places, 1).ravel().clip(0),
        )
        scores, most = ranker.score(listed).ravel(), np.full(len(user), -np.inf)
        reasons = np.full(len(user), NO_REASON, np.dtypes.StringDType())
        for name, signal in self.signals.by_name.items():
            if (its := np.array([feature.startswith(f"{name}.") for feature in ranker.features])).any():
                lift = scores - ranker.score(np.where(its[:, None], mean.astype(np.float32), listed)).ravel()
                if len(ahead := np.flatnonzero(lift > np.maximum(most, 0))):
                    words = signal.reasons(batch.histories, user[ahead], item[ahead], ids)
                    ahead, words = ahead[words != ""], words[words != ""]
                    reasons[ahead], most[ahead] = words, lift[ahead]
        return reasons.reshape(places.shape)
