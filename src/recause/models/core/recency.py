"""How much each click counts, given how recent it is. A half-life in time is a share of the log's span."""

import numpy as np

from recause.data.columns import ORDER, TIME
from recause.models.core.clicks import Clicks

_MOST_HALVINGS = 1000  # so that no click fades to nothing in float64


def decayed(clicks: Clicks, half_life: float | None, merge: np.ufunc = np.add) -> np.ndarray:
    """Weigh each clicked row by its age, and `merge` those of a pair: [clicks].

    Without times or a half-life, each row weighs 1. A row whose time is missing counts as the oldest.
    """
    if clicks.log is None:
        return np.ones(len(clicks))
    time = _filled(clicks.column(TIME))
    halvings = (time.max() - time) / (np.ptp(time) or 1) / (half_life or np.inf)
    return clicks.merged(0.5 ** np.minimum(halvings, _MOST_HALVINGS), merge)


def trend(clicks: Clicks, half_life: float | None) -> np.ndarray:
    """Return each item's share of the decayed clicks: [items]."""
    counts = np.bincount(clicks.item.numpy(force=True), decayed(clicks, half_life), clicks.n_items)
    return counts / counts.sum()


def items_since(clicks: Clicks) -> np.ndarray:
    """Count, for each clicked pair, the items that its user clicked later: [clicks]. Equal times have no order."""
    if clicks.log is None:
        return np.zeros(len(clicks), int)
    when = _filled(clicks.column(ORDER if ORDER in clicks.log.rows and not clicks.log.has_times else TIME))
    return count_lower(clicks, -clicks.merged(when - when.min(), np.maximum))


def count_lower(clicks: Clicks, values: np.ndarray) -> np.ndarray:
    """Count, for each of values [clicks], those of the same user that are lower: [clicks]."""
    user = clicks.user.numpy(force=True)
    order = np.lexsort((values, user))
    opens = (np.diff(user, prepend=-1) != 0) | (np.diff(values[order], prepend=np.nan) != 0)
    counts = np.empty(len(clicks), int)
    counts[order] = np.maximum.accumulate(np.arange(len(clicks)) * opens) - clicks.user_starts.numpy(force=True)[user]
    return counts


def _filled(time: np.ndarray) -> np.ndarray:
    return np.nan_to_num(time, nan=np.nan_to_num(np.fmin.reduce(time)))
