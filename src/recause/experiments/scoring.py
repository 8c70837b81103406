"""Every metric of a fit, for each scored user."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import torch

from recause.data.columns import USER
from recause.data.log import Log
from recause.data.splits import FUTURE, LOGGED, HeldOut
from recause.data.truth import Truth
from recause.evaluation.probabilities import log_losses, variances
from recause.evaluation.protocols import as_lists, left_out_of_lists, ranked_table, score_lists
from recause.experiments.crossfit import NO_SEARCH, CrossFit, UserMetrics, rank_test_rows
from recause.models.core.clicks import Clicks
from recause.models.core.top import Best, best_items
from recause.search.task import SearchTask

LIST_LENGTH = 10


def score_users(
    fit: CrossFit, log: Log, held_out: HeldOut, cutoffs: Sequence[int], truth: Truth | None = None
) -> UserMetrics:
    """Compute each user's ranking metrics, log loss and variance, and the reach of their best unclicked items.

    Those items come from the whole catalogue. `popularity_at_10` is their mean percentile by clicks, so 0.5 is no
    bias. `coverage_at_10` is the share of items that anyone gets. It is the same for all users of a seed, so its
    interval is over seeds alone.
    """
    task = SearchTask(log, held_out, fit.choices.metric)
    clicks = task.clicks
    tables = {}
    for protocol in held_out.rows:
        parts, lists = [], []
        seen, barred = left_out_of_lists(protocol, clicks) if protocol in FUTURE else (clicks.lists, None)
        for scorer, rows in fit.shares(held_out, protocol):
            users = rows[USER].unique()
            top = best_items(ranked_table(protocol, scorer), torch.tensor(users), LIST_LENGTH, seen, barred)
            lists.append(as_lists(top, len(users), LIST_LENGTH))
            only_clicks = protocol in (*LOGGED, *FUTURE)
            columns = {} if only_clicks else log_losses(scorer, rows, truth) | variances(scorer, users, truth)
            parts.append(pd.DataFrame(columns, index=users))
        tables[protocol] = pd.concat(parts).assign(**_reach(np.concatenate(lists), clicks))
    ranked = rank_test_rows(fit, task, cutoffs)
    return ranked.model_copy(update={"table": ranked.table.join(pd.concat(tables), on=["protocol", USER])})


def score_future_lists(
    model: str,
    seed: int,
    best: Callable[[str, np.ndarray, int, np.ndarray], Best],
    log: Log,
    held_out: HeldOut,
    cutoffs: Sequence[int],
) -> UserMetrics:
    """Compute the same metrics as `score_users` under `future`, for a model that gives only lists and takes no search.

    Args:
        best: Takes a protocol, users, the lists' length, and which items they may not hold: [items] of bool.
    """
    clicks, length, tables = Clicks.from_log(held_out.training(log)), max(*cutoffs, LIST_LENGTH), []
    for protocol, rows in held_out.rows.items():
        users, barred = np.unique(rows[USER]), np.zeros(clicks.n_items, dtype=bool)
        barred[left_out_of_lists(protocol, clicks)[1].numpy(force=True)] = True
        lists = as_lists(best(protocol, users, length, barred), len(users), length)
        values = score_lists(lists, rows, cutoffs)[1] | _reach(lists[:, :LIST_LENGTH], clicks)
        tables.append(pd.DataFrame({"protocol": protocol, "seed": seed, USER: users, **values}))
    return UserMetrics(model=model, budget=NO_SEARCH, table=pd.concat(tables, ignore_index=True))


def _reach(lists: np.ndarray, clicks: Clicks) -> dict[str, np.ndarray]:
    """Return the popularity and the coverage of each user's list. `lists` is [users, places], padded with -1."""
    percentile = (pd.Series(clicks.per_item.numpy(force=True)).rank().to_numpy() - 0.5) / clicks.n_items
    return {
        f"popularity_at_{LIST_LENGTH}": pd.DataFrame(percentile[lists]).where(lists >= 0).mean(axis=1).to_numpy(),
        f"coverage_at_{LIST_LENGTH}": np.full(len(lists), len(np.unique(lists[lists >= 0])) / clicks.n_items),
    }
