"""Cross-fitting: each fold of users is scored with the settings that the other folds prefer."""

from collections.abc import Mapping, Sequence
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd
import torch
from pydantic import Field

from recause.config import Config
from recause.data.columns import CLICK, ITEM, USER
from recause.data.splits import FOLDS, HeldOut
from recause.evaluation.ranking import METRICS, ranking_metrics
from recause.evaluation.search import DEFAULT_TRIALS, Judge, Settings, Trial, Trials, search
from recause.evaluation.space import SearchSpace, stops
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

    @classmethod
    def of(
        cls, model: str, config: SearchConfig, protocols: list[str], best: list[Settings], trials: list[Trial]
    ) -> "Choices":
        """`best` and each trial's scores are in the order of `fold_judge`."""
        distinct = [settings for index, settings in enumerate(best) if settings not in best[:index]]
        by_fold = np.reshape([distinct.index(settings) for settings in best], (-1, FOLDS)).tolist()
        means = np.reshape([trial.scores for trial in trials], (len(trials), -1, FOLDS)).mean(2).T
        scores = {f"{protocol}/{config.metric}": own for protocol, own in zip(protocols, means, strict=True)}
        table = pd.DataFrame([trial.settings for trial in trials]).assign(**scores)
        by_protocol = dict(zip(protocols, by_fold, strict=True))
        return cls(model=model, config=config, settings=distinct, by_fold=by_protocol, trials=table)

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
                "settings": ", ".join(f"{key}={self.settings[index][key]}" for key in varied) or "none searched",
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


class UserMetrics(Stored):
    model: str
    table: pd.DataFrame  # protocol, seed, user, and a column per metric


def pair_scores(scorer: Scorer, rows: pd.DataFrame) -> np.ndarray:
    return scorer.preference.at(torch.tensor(rows[USER].to_numpy()), torch.tensor(rows[ITEM].to_numpy())).numpy()


def _user_values(scorer: Scorer, rows: pd.DataFrame, config: SearchConfig) -> tuple[np.ndarray, np.ndarray]:
    scores = pair_scores(scorer, rows)
    users, values = ranking_metrics(rows[USER].to_numpy(), rows[CLICK].to_numpy(), scores, [config.cutoff])
    return users, values[config.metric]


def fold_judge(held_out: HeldOut, config: SearchConfig) -> Judge:
    """A chooser for each protocol and fold, in that order. It sees the mean metric of the other folds' users."""

    def judge(scorer: Scorer) -> np.ndarray:
        scores = []
        for rows in held_out.rows.values():
            users, values = _user_values(scorer, rows, config)
            scores += [values[held_out.fold[users] != fold].mean() for fold in range(FOLDS)]
        return np.array(scores)

    return judge


def choose_settings(
    model: Model[Any], clicks: Clicks, held_out: HeldOut, given: Mapping[str, Any], config: SearchConfig
) -> Choices:
    trials = Trials(SearchSpace(model, given), clicks, 0, fold_judge(held_out, config))
    best = [trial.settings for trial in search(trials, config.trials)]
    return Choices.of(model.name, config, list(held_out.rows), best, trials.all)


def cross_fit(model: Model[Any], clicks: Clicks, held_out: HeldOut, choices: Choices, seed: int) -> CrossFit:
    """Fit each chosen setting. The curve is measured on the users who chose it, and decides nothing."""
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
    return CrossFit(choices=choices, seed=seed, scorers=scorers, curve=pd.DataFrame(curve))


def score_users(fit: CrossFit, held_out: HeldOut, cutoffs: Sequence[int]) -> UserMetrics:
    tables = []
    for protocol, rows in held_out.rows.items():
        choice = np.array(fit.choices.by_fold[protocol])[held_out.fold[rows[USER]]]
        scores = np.empty(len(rows), dtype=np.float32)
        for index in np.unique(choice):
            scores[choice == index] = pair_scores(fit.scorers[index], rows[choice == index])
        users, values = ranking_metrics(rows[USER].to_numpy(), rows[CLICK].to_numpy(), scores, cutoffs)
        tables.append(pd.DataFrame({"protocol": protocol, "seed": fit.seed, USER: users, **values}))
    return UserMetrics(model=fit.choices.model, table=pd.concat(tables, ignore_index=True))
