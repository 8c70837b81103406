"""Every metric of a fit, for each scored user."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch

from recause.data.columns import USER
from recause.data.log import Log
from recause.data.splits import FUTURE, LOGGED, HeldOut
from recause.data.truth import Truth
from recause.evaluation.probabilities import log_losses, variances
from recause.evaluation.protocols import left_out_of_lists, ranked_table
from recause.experiments.crossfit import CrossFit, UserMetrics, rank_test_rows
from recause.models.core.top import best_items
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
    percentile = (pd.Series(clicks.per_item.numpy(force=True)).rank().to_numpy() - 0.5) / clicks.n_items
    tables = {}
    for protocol in held_out.rows:
        parts, reached = [], np.zeros(clicks.n_items, dtype=bool)
        seen, barred = left_out_of_lists(protocol, clicks) if protocol in FUTURE else (clicks.lists, None)
        for scorer, rows in fit.shares(held_out, protocol):
            users = rows[USER].unique()
            top = best_items(ranked_table(protocol, scorer), torch.tensor(users), LIST_LENGTH, seen, barred)
            reached[top.item.numpy(force=True)] = True
            popularity = (
                pd.Series(percentile[top.item.numpy(force=True)]).groupby(users[top.row.numpy(force=True)]).mean()
            )
            only_clicks = protocol in (*LOGGED, *FUTURE)
            columns = {} if only_clicks else log_losses(scorer, rows, truth) | variances(scorer, users, truth)
            parts.append(pd.DataFrame({**columns, f"popularity_at_{LIST_LENGTH}": popularity}))
        tables[protocol] = pd.concat(parts).assign(**{f"coverage_at_{LIST_LENGTH}": reached.mean()})
    ranked = rank_test_rows(fit, task, cutoffs)
    return ranked.model_copy(update={"table": ranked.table.join(pd.concat(tables), on=["protocol", USER])})
