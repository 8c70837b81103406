"""Cross-fitting: each fold of users is scored by a fit with the settings that were chosen for it."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from recause.data.columns import USER
from recause.data.splits import HeldOut
from recause.evaluation.protocols import rank_rows
from recause.models.core.model import Model
from recause.models.core.scorers import Scorer
from recause.search.space import stops
from recause.search.task import Choices, SearchTask
from recause.storage import Stored, with_defaults

NO_SEARCH = "no search"  # the budget of a model with fixed defaults, which may be ranked beside any other


class CrossFit(Stored):
    """One seed's fit of each chosen setting."""

    MIGRATIONS = (with_defaults,)  # 2 adds the sparse table, and item weights that cover only some items

    choices: Choices
    seed: int
    scorers: list[Scorer]
    curve: pd.DataFrame  # of the usual choice

    def shares(self, held_out: HeldOut, protocol: str) -> Iterator[tuple[Scorer, pd.DataFrame]]:
        """Yield each scorer with the test rows of the users whose folds chose its settings."""
        rows = held_out.rows[protocol]
        choice = np.array(self.choices.by_fold[protocol])[held_out.fold[rows[USER]]]
        for index in np.unique(choice):
            yield self.scorers[index], rows[choice == index]


class UserMetrics(Stored):
    """One model's metrics for each protocol, seed and scored user."""

    model: str
    budget: str
    table: pd.DataFrame  # protocol, seed, user, and a column per metric; users in order within a seed

    @classmethod
    def gathered(cls, seeds: Sequence[Self]) -> Self:
        """Join the results of several seeds."""
        return seeds[0].model_copy(update={"table": pd.concat([seed.table for seed in seeds], ignore_index=True)})

    def values(self, protocol: str) -> dict[str, np.ndarray]:
        """Return a protocol's values [seeds, users], by metric."""
        table = self.table[self.table["protocol"] == protocol]
        metrics = table.drop(columns=["protocol", "seed", USER]).dropna(axis=1)
        return {name: column.to_numpy().reshape(table["seed"].nunique(), -1) for name, column in metrics.items()}


def cross_fit(model: Model[Any], task: SearchTask, choices: Choices, seed: int, with_curve: bool = True) -> CrossFit:
    """Fit each chosen setting. The learning curve is measured on the rows that chose it, and decides nothing.

    Under `future` the fit trains on those rows, so the curve has no score.
    """
    chooser = next(iter(choices.by_fold.values())).index(choices.usual)
    scorers, curve = [], []
    for index, settings in enumerate(choices.settings):
        measured = {1} | stops(settings.get("epochs", 1)) if with_curve and index == choices.usual else set()
        for epoch in model.train(task.clicks, model.config.parse(settings), seed):
            if measured:
                curve.append({"epoch": epoch.number, **epoch.metrics})
            if epoch.number in measured and not task.held_out.is_future:
                curve[-1][task.score_name] = task.objective(epoch.scorer())[chooser]
        scorers.append(epoch.scorer())
    return CrossFit(choices=choices, seed=seed, scorers=scorers, curve=pd.DataFrame(curve))


def rank_test_rows(fit: CrossFit, task: SearchTask, cutoffs: Sequence[int]) -> UserMetrics:
    """Compute each user's ranking metrics under each protocol, with the fit that their fold chose."""
    tables = []
    for protocol in task.held_out.rows:
        parts = []
        for scorer, rows in fit.shares(task.held_out, protocol):
            users, values = rank_rows(protocol, scorer, rows, task.clicks, task.held_out.validation, cutoffs)
            parts.append(pd.DataFrame({"protocol": protocol, "seed": fit.seed, USER: users, **values}))
        tables.append(pd.concat(parts).sort_values(USER))
    return UserMetrics(model=fit.choices.model, budget=fit.choices.budget, table=pd.concat(tables, ignore_index=True))
