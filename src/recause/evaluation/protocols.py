"""Ranking the test rows of a protocol: among each user's own rows, or for `logged` and `future` among all items."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from recause.data.columns import CLICK, ITEM, USER
from recause.data.splits import FUTURE, LOGGED, REPEATS
from recause.evaluation.metrics import ranking_metrics
from recause.models.core.clicks import Clicks
from recause.models.core.pairs import Lists, Pairs
from recause.models.core.scorers import Ranking, Scorer, Table
from recause.models.core.top import Best, best_items

# The users that were scored, in order, and a value for each under names like ndcg_at_5.
Ranked = tuple[np.ndarray, dict[str, np.ndarray]]

_QUALITY_VARIANCE = 0.3  # of the log of items' liking rates
_CLIPPED_SHARE = 0.05


def indices(rows: pd.DataFrame) -> tuple[Tensor, Tensor]:
    """Return the rows' user and item indices as tensors."""
    return torch.tensor(rows[USER].to_numpy()), torch.tensor(rows[ITEM].to_numpy())


def values_at(table: Table, rows: pd.DataFrame) -> np.ndarray:
    """Score each row's pair: [rows]."""
    return table.at(*indices(rows)).numpy(force=True)


def ranked_by(protocol: str) -> Ranking:
    """Return what a protocol ranks by: clicks for `logged` and `future`, and else preference."""
    return "click" if protocol in ("logged", *FUTURE) else "preference"


def ranked_table(protocol: str, scorer: Scorer) -> Table:
    """Return the scorer's table that a protocol ranks by."""
    return scorer.table(ranked_by(protocol))


def left_out_of_lists(protocol: str, training: Clicks) -> tuple[Lists, Tensor]:
    """Return what a `future` protocol keeps out of lists: each user's own items, and those without training rows."""
    seen = Lists.empty(training.shape) if protocol == REPEATS else training.shown.lists
    return seen, (training.shown.per_item == 0).nonzero()[:, 0]


def click_weights(protocol: str, training: Clicks, item: Tensor) -> Tensor:
    """Return the weights of held-out clicks on these items, with mean 1.

    A weight is the inverse of the item's exposure, so that a model gains nothing by copying the old system.
    Exposure is counted from impressions, or else guessed from clicks.
    """
    if protocol == "logged":
        return torch.ones(len(item))
    if protocol == "semi_synthetic":  # the ReCRec paper's guess
        weights = 1 / training.popularity_exposure(0.5, smoothing=1).clamp_min(0.1)[item]
    else:
        counts, power = (
            (training.impressions.pairs, 1) if training.impressions else (training, _exposure_power(training))
        )
        weights = (counts.per_item[item] + 1) ** -power
        weights = weights.clamp(max=weights.quantile(1 - _CLIPPED_SHARE))
    return weights / weights.mean()


def _exposure_power(clicks: Clicks) -> float:
    """Estimate the power of an item's clicks that gives its exposure.

    Liking rates differ only so much between items. The rest of the spread of their clicks is exposure.
    """
    variance = float(clicks.per_item[clicks.per_item > 0].log().var(correction=0))
    return min(max(1 - _QUALITY_VARIANCE / max(variance, 1e-6), 0.6), 0.85)


def rank_rows(
    protocol: str,
    scorer: Scorer,
    rows: pd.DataFrame,
    training: Clicks,
    validation: pd.DataFrame | None,
    cutoffs: Sequence[int],
) -> Ranked:
    """Compute each user's ranking metrics on the test `rows`.

    The logged protocols rank all items but the user's training and validation ones, and the future ones all but those
    of `left_out_of_lists`. The others rank only the rows.
    """
    if protocol not in (*LOGGED, *FUTURE):
        return rank_among_rows(scorer, rows, cutoffs)
    users, barred, weights = np.unique(rows[USER]), None, None
    if protocol in FUTURE:
        seen, barred = left_out_of_lists(protocol, training)
    else:
        assert validation is not None
        earlier = validation[validation[USER].isin(users)]
        row, item = (part.numpy(force=True) for part in training.shown.lists.of(torch.tensor(users)))
        seen = Pairs(np.append(users[row], earlier[USER]), np.append(item, earlier[ITEM]), training.shape).lists
        weights = click_weights(protocol, training, indices(rows)[1]).numpy(force=True)
    top = best_items(ranked_table(protocol, scorer), torch.tensor(users), max(cutoffs), seen, barred)
    return score_lists(as_lists(top, len(users), max(cutoffs)), rows, cutoffs, weights)


def as_lists(top: Best, users: int, length: int) -> np.ndarray:
    """Lay out the best items as [users, length], padded with -1."""
    lists = np.full((users, length), -1)
    lists[top.row.numpy(force=True), top.place.numpy(force=True)] = top.item.numpy(force=True)
    return lists


def score_lists(
    lists: np.ndarray, rows: pd.DataFrame, cutoffs: Sequence[int], weights: np.ndarray | None = None
) -> Ranked:
    """Compute each user's NDCG and recall from their top items alone.

    Args:
        lists: [users, max(cutoffs)] of items, best first and padded with -1, for the users of `rows` in rising order.
        rows: The distinct clicked pairs that the lists should hold.
        weights: What a hit on each row earns, if not 1.
    """
    users, row = np.unique(rows[USER], return_inverse=True)
    found, place = np.nonzero(lists[row] == rows[ITEM].to_numpy()[:, None])
    hits = np.zeros(lists.shape)
    np.add.at(hits, (row[found], place), 1 if weights is None else weights[found])
    clicks, discount = np.bincount(row), 1 / np.log2(np.arange(max(cutoffs)) + 2)
    values = {}
    for k in cutoffs:
        values[f"ndcg_at_{k}"] = hits[:, :k] @ discount[:k] / discount.cumsum()[np.minimum(clicks, k) - 1]
        values[f"recall_at_{k}"] = hits[:, :k].sum(1) / clicks
    return users, values


def rank_among_rows(scorer: Scorer, rows: pd.DataFrame, cutoffs: Sequence[int]) -> Ranked:
    """Compute each user's ranking metrics, ordering only their `rows` by preference."""
    return ranking_metrics(rows[USER].to_numpy(), rows[CLICK].to_numpy(), values_at(scorer.preference, rows), cutoffs)
