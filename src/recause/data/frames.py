"""A user's own DataFrame as a log."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from recause.data.log import Log, log_rows, vocabulary
from recause.errors import RecauseError


def column(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    if not isinstance(frame, pd.DataFrame):
        raise RecauseError(f"Expected a pandas DataFrame, not a {type(frame).__name__}.")
    matches = list(frame.columns).count(name)
    if matches != 1:
        problem = "several columns" if matches else "no column"
        raise RecauseError(f"There is {problem} named {name!r}. The columns are {list(frame.columns)}.")
    missing = frame[name].isna()
    if missing.any():
        raise RecauseError(f"Column {name!r} has {missing.sum()} missing values, first at index {missing.idxmax()}.")
    return frame[name]


def log_from_frame(frame: pd.DataFrame, user: str, item: str, label: str | None) -> Log:
    """Without `label`, every row is a click. Ids are numbered in sorted order, so row order does not matter."""
    if user == item:
        raise RecauseError(f"user and item both name the column {user!r}.")
    (users, user_ids), (items, item_ids) = (pd.factorize(column(frame, name), sort=True) for name in (user, item))
    click = np.ones(len(frame), dtype=bool)
    if label is not None:
        labels = column(frame, label)
        other = labels[~labels.isin([0, 1, False, True])]
        if len(other):
            raise RecauseError(
                f"Column {label!r} must hold 0 and 1, or False and True, but has {other.iloc[0]} at index "
                f"{other.index[0]}. For ratings, make such a column first, as in log['rating'] >= 4."
            )
        click = labels.to_numpy(dtype=bool)
    return Log(rows=log_rows(users, items, click, click), users=vocabulary(user_ids), items=vocabulary(item_ids))
