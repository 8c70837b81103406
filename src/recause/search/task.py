"""Choosing settings under a protocol's rules: no user's own test rows choose for that user."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from hashlib import sha256
from statistics import mode
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import Field

from recause.config import Config
from recause.data.columns import CLICK, USER
from recause.data.log import Log
from recause.data.sources.tables import index_ids
from recause.data.splits import FOLDS, REPEATS, HeldOut
from recause.errors import UnsuitedError
from recause.evaluation.metrics import METRICS, ranking_metrics
from recause.evaluation.validation import ClickObjective, FutureObjective
from recause.models.core.clicks import Clicks
from recause.models.core.model import Model
from recause.models.core.pairs import Pairs
from recause.models.core.scorers import Scorer
from recause.search.space import SearchSpace
from recause.search.trials import Settings, Trial, Trials, Tried, Validation
from recause.storage import Stored

DEFAULT_TRIALS = 32


class SearchConfig(Config):
    trials: int = Field(DEFAULT_TRIALS, ge=1, le=100_000)
    metric: str = Field("ndcg_at_5", pattern=rf"^({'|'.join(METRICS)})_at_[1-9]\d*$")
    use_tuned: bool = Field(True, description="Take what `tune` chose, if it tuned this very problem")


class Choices(Stored):
    """A search's outcome. `by_fold[protocol][fold]` is an index into `settings`."""

    model: str
    metric: str
    budget: str
    problem: str  # see `SearchTask.digest`
    settings: list[Settings]
    by_fold: dict[str, list[int]]
    trials: pd.DataFrame  # settings, and the mean validation score under each protocol

    def describe(self) -> pd.DataFrame:
        """Return a row for each protocol and chosen setting. `settings` names only what the search varied."""
        varied = [key for key in self.settings[0] if self.trials[key].nunique(dropna=False) > 1]
        rows = [
            {
                "model": self.model,
                "search": self.budget,
                "protocol": protocol,
                "folds": " ".join(str(fold) for fold, choice in enumerate(choices) if choice == index),
                "settings": ", ".join(f"{key}={self.settings[index][key]}" for key in varied) or "none searched",
            }
            for protocol, choices in self.by_fold.items()
            for index in dict.fromkeys(choices)
        ]
        return pd.DataFrame(rows)

    @property
    def usual(self) -> int:
        """The index of the settings that most folds chose, under the first protocol."""
        return mode(next(iter(self.by_fold.values())))

    def with_settings(self, **changes: Any) -> Self:
        """Return a copy with `changes` applied to every chosen setting."""
        return self.model_copy(update={"settings": [settings | changes for settings in self.settings]})


def cutoff_of(metric: str) -> int:
    """Return the K of a metric's name, such as 5 for ndcg_at_5."""
    return int(metric.rpartition("_")[2])


def require_times(log: Log) -> None:
    """Leave a model out if the log has no times. All such models give the same reason, so they share one notice."""
    if not log.has_times:
        raise UnsuitedError("That needs times, and this log has none.")


class SearchTask:
    """What a run's search works on: the clicks to train on, and the objective that scores each fit.

    Under `future`, trials are fitted on the earlier of those clicks, and only the final fit takes them all.
    """

    def __init__(self, log: Log, held_out: HeldOut, metric: str) -> None:
        self.log, self.held_out, self.metric = log, held_out, metric
        self.clicks = Clicks.from_log(held_out.training(log))
        self._by_clicks = held_out.validation is not None

    @cached_property
    def _click_objectives(self) -> list[ClickObjective]:
        return [
            ClickObjective.under(protocol, self.clicks, self.held_out.validation) for protocol in self.held_out.rows
        ]

    @cached_property
    def _future_objective(self) -> FutureObjective:
        assert self.clicks.log is not None
        return FutureObjective(self.clicks.log, self.held_out.rows, self.metric, cutoff_of(self.metric))

    @cached_property
    def _tested(self) -> tuple[Pairs, list[np.ndarray]]:
        """The pairs of all protocols, which mostly overlap, and each protocol's places among them."""
        keys, places = index_ids(*map(self.log.pair_keys, self.held_out.rows.values()))
        return Pairs(*np.divmod(keys, self.clicks.n_items), self.clicks.shape), places

    @property
    def choosers(self) -> int:
        """How many separate choices are made: one per protocol with held-out clicks, else one per protocol and fold."""
        return len(self.held_out.rows) * (1 if self._by_clicks or self.held_out.is_future else FOLDS)

    @property
    def score_name(self) -> str:
        return "validation_gain" if self._by_clicks else f"validation_{self.metric}"

    def objective(self, scorer: Scorer) -> np.ndarray:
        """Score a fit for each chooser.

        For each protocol, one score from held-out clicks, or else for each fold the other folds' mean metric.
        """
        if self.held_out.is_future:
            return self._future_objective(scorer)
        if self._by_clicks:
            return np.concatenate([objective(scorer) for objective in self._click_objectives])
        pairs, places = self._tested
        scores, preference = [], scorer.preference.at_all(pairs).numpy(force=True)
        for rows, place in zip(self.held_out.rows.values(), places, strict=True):
            user, click = rows[USER].to_numpy(), rows[CLICK].to_numpy()
            users, values = ranking_metrics(user, click, preference[place], [cutoff_of(self.metric)])
            scores += [values[self.metric][self.held_out.fold[users] != fold].mean() for fold in range(FOLDS)]
        return np.array(scores)

    def trials(self, space: SearchSpace, earlier: Sequence[Tried] = ()) -> Trials:
        """Start the trials of a model, or raise `UnsuitedError` if it could add nothing to this run."""
        model = space.model
        if model.needs in ("times", "repeats"):
            require_times(self.log)
        if model.needs == "repeats" and REPEATS not in self.held_out.rows:
            raise UnsuitedError(f"{model.name} needs a log with times and repeats, under the protocol future.")
        clicks = self._future_objective.clicks if self.held_out.is_future else self.clicks
        return Trials(model, [Validation(clicks, self.objective)], 0, space.may_stop_early, earlier)

    def digest(self, model: Model[Any], given: Mapping[str, Any]) -> str:
        """Return a hash that is equal for searches of the same space, on the same data, for the same metric."""
        parts = [model.name, repr(SearchSpace(model, given).options), self.metric, self.held_out.digest(self.log)]
        return sha256(json.dumps(parts).encode()).hexdigest()[:16]

    def choices(
        self, model: Model[Any], given: Mapping[str, Any], budget: str, best: Sequence[Trial], tried: Sequence[Trial]
    ) -> Choices:
        """Record a search's outcome. `best` has each chooser's pick, and `tried` every trial."""
        protocols, picks = list(self.held_out.rows), [trial.settings for trial in best]
        distinct = [settings for index, settings in enumerate(picks) if settings not in picks[:index]]
        shape = len(protocols), -1
        chosen = np.reshape([distinct.index(settings) for settings in picks], shape)
        by_fold = np.broadcast_to(chosen, (len(protocols), FOLDS)).tolist()
        means = np.array([trial.scores.reshape(shape).mean(1) for trial in tried])
        scores = pd.DataFrame(means, columns=[f"{self.score_name}/{protocol}" for protocol in protocols])
        return Choices(
            model=model.name,
            metric=self.metric,
            budget=budget,
            problem=self.digest(model, given),
            settings=distinct,
            by_fold=dict(zip(protocols, by_fold, strict=True)),
            trials=pd.DataFrame([trial.settings for trial in tried]).join(scores),
        )
