"""Telling a column of ratings' scale from the bulk of its values."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from recause.data.user_log import values
from recause.data.user_log.names import is_rating
from recause.errors import RecauseError

_BULK = 0.99
_FEWEST_FOR_A_SHAPE = 30


class Scale(NamedTuple):
    """The range of a label. `threshold` or more is a click, and `unrated` marks an item taken and not rated."""

    low: float
    high: float
    threshold: float | None
    unrated: float | None = None


def scale_of(column: pd.Series, flag: str) -> Scale:
    """Return the narrowest usual scale that holds nearly all of a column, or refuse a column that is on none."""
    name = column.name
    try:
        labels = values.labels(column)
    except RecauseError as error:
        raise RecauseError(f"{error} To count every row as a click, set {flag.format('label')} to none.") from error
    if ((labels == 0) | (labels == 1)).all():
        return Scale(0, 1, None)
    if np.isin(labels, (-1, 0, 1)).all():  # thumbs
        return Scale(-1, 1, 1)
    scales = [Scale(0, 5, 4), Scale(0, 10, 8)] if is_rating(name) or str(name).isdigit() else []
    scale = next((each for each in scales if ((labels >= each.low) & (labels <= each.high)).mean() >= _BULK), None)
    fix = f"Set {flag.format('threshold')} to the lowest value that counts as a click."
    if scale is None or labels.max() <= 1:
        raise RecauseError(f"Column {name!r} runs from {labels.min():g} to {labels.max():g}. {fix}")
    if len(labels) < _FEWEST_FOR_A_SHAPE:
        return scale
    zeros, *tally = (np.count_nonzero(labels == value) for value in range(6))
    if tally[0] > max(tally[1], (len(labels) - zeros) / 4) and tally[1] > max(tally[2:]) and tally[2] >= tally[4]:
        raise RecauseError(
            f"Column {name!r} is mostly 1 and tails off, as counts do. If it holds counts, set {flag.format('label')} "
            f"to none and {flag.format('weight')} to {name}. If it holds ratings: {fix}"
        )
    # Far more zeros than ones and twos are no verdicts.
    return scale._replace(unrated=0) if zeros > 2 * (tally[0] + tally[1]) and all(tally[2:]) else scale
