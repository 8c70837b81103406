"""Cross-fitting: each fold of users is scored with the settings that the other folds prefer."""

from collections.abc import Mapping, Sequence
from statistics import mode
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
import torch
from pydantic import Field

from recause.config import Config
from recause.data.columns import CLICK, ITEM, USER
from recause.data.splits import FOLDS, HeldOut
from recause.evaluation.ranking import METRICS, ranking_metrics
from recause.evaluation.search import DEFAULT_TRIALS, Settings, run_trials, stops
from recause.models.core.clicks import Clicks
from recause.models.core.model import Model
from recause.models.core.scorers import Scorer
from recause.storage import Stored


class SearchConfig(Config):
    trials: int = Field(DEFAULT_TRIALS, ge=1, le=100_000)
    metric: str = Field("ndcg_at_5", pattern=rf"^({'|'.join(METRICS)})_at_[1-9]\d*$")

    @property
    def cutoff(self) -> int:
        return int(self.metric.rpartition("_")[2])


class Choices(Stored):
    """A search's outcome. `by_fold[protocol][fold]` is an index into `settings`."""

    model: str
    config: SearchConfig
    settings: list[Settings]
    by_fold: dict[str, list[int]]
    trials: pd.DataFrame  # settings, and the mean metric under each protocol

    @property
    def usual(self) -> int:
        """The choice of most folds, under the first protocol."""
        return mode(next(iter(self.by_fold.values())))

    def describe(self) -> pd.DataFrame:
        """A row for each protocol and chosen setting. `settings` names only what the search varied."""
        varied = [key for key in self.settings[0] if self.trials[key].nunique(dropna=False) > 1]
        rows = [
            {
                "model": self.model,
                "protocol": protocol,
                "folds": " ".join(str(fold) for fold, own in enumerate(choices) if own == index),
                "settings": ", ".join(f"{key}={self.settings[index][key]}" for key in varied)
                or "none searched",
            }
            for protocol, choices in self.by_fold.items()
            for index in dict.fromkeys(choices)
        ]
        return pd.DataFrame(rows)


class CrossFit(Stored):
    """One seed's fit of each chosen setting."""

    choices: Choices
    seed: int
    scorers: list[Scorer]
    curve: pd.DataFrame  # of the usual choice
    seconds: float


class UserMetrics(Stored):
    model: str
    seed: int
    table: pd.DataFrame  # protocol, user, and a column per metric


def pair_scores(scorer: Scorer, rows: pd.DataFrame) -> np.ndarray:
    return scorer.preference.at(
        torch.tensor(rows[USER].to_numpy()), torch.tensor(rows[ITEM].to_numpy())
    ).numpy()


def _user_values(scorer: Scorer, rows: pd.DataFrame, config: SearchConfig) -> tuple[np.ndarray, np.ndarray]:
    scores = pair_scores(scorer, rows)
    users, values = ranking_metrics(rows[USER].to_numpy(), rows[CLICK].to_numpy(), scores, [config.cutoff])
    return users, values[config.metric]


def choose_per_fold(fold_sums: np.ndarray) -> np.ndarray:
    """fold_sums [trials, folds] -> for each fold, the trial with the best sum over the other folds."""
    others = [np.delete(fold_sums, fold, axis=1).sum(1) for fold in range(fold_sums.shape[1])]
    return np.argmax(others, axis=1)


def choose_settings(
    model: Model[Any], clicks: Clicks, held_out: HeldOut, given: Mapping[str, Any], config: SearchConfig
) -> Choices:
    def judge(scorer: Scorer) -> dict[str, np.ndarray]:
        """Each fold's part of the mean metric, per protocol."""
        parts = {}
        for protocol, rows in held_out.rows.items():
            users, values = _user_values(scorer, rows, config)
            parts[protocol] = np.bincount(held_out.fold[users], values, FOLDS) / len(users)
        return parts

    tried, verdicts = zip(*run_trials(model, clicks, given, config.trials, 0, judge), strict=True)
    sums = {protocol: np.stack([verdict[protocol] for verdict in verdicts]) for protocol in held_out.rows}
    chosen = {protocol: choose_per_fold(fold_sums).tolist() for protocol, fold_sums in sums.items()}
    distinct = list(dict.fromkeys(trial for trials in chosen.values() for trial in trials))
    means = {f"{protocol}/{config.metric}": fold_sums.sum(1) for protocol, fold_sums in sums.items()}
    return Choices(
        model=model.name,
        config=config,
        settings=[tried[trial] for trial in distinct],
        by_fold={
            protocol: [distinct.index(trial) for trial in trials] for protocol, trials in chosen.items()
        },
        trials=pd.DataFrame(list(tried)).assign(**means),
    )


def cross_fit(model: Model[Any], clicks: Clicks, held_out: HeldOut, choices: Choices, seed: int) -> CrossFit:
    """Fit each chosen setting. The curve is measured on the users who chose it, and decides nothing."""
    started = perf_counter()
    protocol, rows = next(iter(held_out.rows.items()))
    choosers = rows[held_out.fold[rows[USER]] != choices.by_fold[protocol].index(choices.usual)]
    scorers, curve = [], []
    for index, settings in enumerate(choices.settings):
        measured = {1} | stops(settings.get("epochs", 1)) if index == choices.usual else set()
        for epoch in model.train(clicks, model.config.parse(settings), seed):
            if measured:
                curve.append({"epoch": epoch.number, **epoch.metrics})
            if epoch.number in measured:
                _, values = _user_values(epoch.scorer(), choosers, choices.config)
                curve[-1][f"validation_{choices.config.metric}"] = values.mean()
        scorers.append(epoch.scorer())
    seconds = perf_counter() - started
    return CrossFit(choices=choices, seed=seed, scorers=scorers, curve=pd.DataFrame(curve), seconds=seconds)


def score_users(fit: CrossFit, held_out: HeldOut, cutoffs: Sequence[int]) -> UserMetrics:
    tables = []
    for protocol, rows in held_out.rows.items():
        choice = np.array(fit.choices.by_fold[protocol])[held_out.fold[rows[USER]]]
        scores = np.empty(len(rows), dtype=np.float32)
        for index in np.unique(choice):
            scores[choice == index] = pair_scores(fit.scorers[index], rows[choice == index])
        users, values = ranking_metrics(rows[USER].to_numpy(), rows[CLICK].to_numpy(), scores, cutoffs)
        tables.append(pd.DataFrame({"protocol": protocol, USER: users, **values}))
    return UserMetrics(model=fit.choices.model, seed=fit.seed, table=pd.concat(tables, ignore_index=True))
