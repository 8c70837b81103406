"""Ranking metrics per user. Tied scores earn their mean over all orders, so row order gives no credit."""

from collections.abc import Sequence

import numpy as np

from recause.errors import RecauseError

METRICS = ("ndcg", "map", "map_paper", "recall")


def ranking_metrics(
    user: np.ndarray, relevant: np.ndarray, score: np.ndarray, cutoffs: Sequence[int]
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Rank each user's rows by score, and compute every metric at every cutoff.

    Returns the users that have a relevant row, in order, and one value each under names like `ndcg_at_5`.
    `map` divides the summed precision at each hit by the user's relevant rows; `map_paper` divides it by K.
    """
    if np.isnan(score).any():
        raise RecauseError("A model gave NaN scores.")
    keys = np.sort(user.astype(np.int64) << 33 | _descending(score) << 1 | relevant)
    hits_before = np.concatenate([[0], np.cumsum(keys & 1)])
    sizes = np.bincount(user)
    ends = np.cumsum(sizes)
    positives = hits_before[ends] - hits_before[ends - sizes]
    users = np.flatnonzero(positives)
    starts, sizes, positives = (ends - sizes)[users, None], sizes[users, None], positives[users]

    # Everything below is [users, ranks]. A tie is a run of keys that differ only in the relevance bit.
    ranks = np.arange(min(max(cutoffs), int(sizes.max(initial=1))))
    row = starts + np.minimum(ranks, sizes - 1)
    opens = np.diff(keys >> 1, prepend=-1, append=-1) != 0
    edges, tie = np.flatnonzero(opens), np.cumsum(opens, dtype=np.int32)[row]
    tie_start, tie_end = edges[tie - 1], edges[tie]
    tie_size, tie_hits = tie_end - tie_start, hits_before[tie_end] - hits_before[tie_start]
    hit = np.where(ranks < sizes, tie_hits / tie_size, 0)
    tied_above = (row - tie_start) * (tie_hits - 1) / np.maximum(tie_size - 1, 1)
    precision = hit * (hits_before[tie_start] - hits_before[starts] + tied_above + 1) / (ranks + 1)
    discount = 1 / np.log2(ranks + 2)

    values = {}
    for k in cutoffs:
        ideal = np.cumsum(discount)[np.minimum(positives, k) - 1]
        summed_precision = precision[:, :k].sum(1)
        values[f"ndcg_at_{k}"] = (hit[:, :k] * discount[:k]).sum(1) / ideal
        values[f"map_at_{k}"] = summed_precision / positives
        values[f"map_paper_at_{k}"] = summed_precision / k
        values[f"recall_at_{k}"] = hit[:, :k].sum(1) / positives
    return users, values


def _descending(score: np.ndarray) -> np.ndarray:
    """Map float32 scores to 32-bit integers that sort in reverse, so that one integer sort ranks all users."""
    bits = (score.astype(np.float32) + np.float32(0)).view(np.int32).astype(np.int64)  # adding 0 turns -0 into 0
    return np.where(bits < 0, bits + 2**32, 2**31 - 1 - bits)
