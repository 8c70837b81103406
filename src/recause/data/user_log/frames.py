"""Turning a user's DataFrames into a log."""

from collections.abc import Hashable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from recause.config import Config
from recause.data.columns import ID, ITEM, TAGS, TRAITS, USER
from recause.data.log import Log, log_rows, vocabulary
from recause.data.user_log import values
from recause.data.user_log.features import describe
from recause.data.user_log.ids import index_ids, look_up
from recause.errors import RecauseError
from recause.storage import Stored

MOST_ROWS = 500_000_000


def column(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    """Return the one column of that name, or raise an error that lists the columns."""
    if not isinstance(frame, pd.DataFrame):
        raise RecauseError(f"Expected a pandas DataFrame, not a {type(frame).__name__}.")
    matches = list(frame.columns).count(name)
    if matches != 1:
        problem = "several columns" if matches else "no column"
        raise RecauseError(f"There is {problem} named {name!r}. The columns are {list(frame.columns)}.")
    return frame[name]


class Columns(Config):
    """What each column is for. Without `label` every row is a click; with `threshold`, the label is a rating."""

    user: str | int = USER
    item: str | int = ITEM
    label: str | int | None = None
    threshold: float | None = None
    reward: str | None = None

    def outcomes(self, frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Return whether each row is a click, and its label as a number."""
        if self.label is None:
            return np.ones(len(frame), dtype=bool), np.ones(len(frame), dtype=np.float32)
        labels = values.labels(column(frame, self.label))
        if self.threshold is None:
            values.require((labels == 0) | (labels == 1), frame[self.label], "0 or 1 (for ratings, set threshold)")
        return labels >= (1 if self.threshold is None else self.threshold), labels

    @property
    def rule(self) -> str:
        """A line for the user that says which rows count as clicks."""
        if self.label is None:
            return "Clicks: every row counts as one"
        return f"Clicks: rows where {self.label!r} is " + (
            "true" if self.threshold is None else f"{self.threshold:g} or more"
        )


class Origin(Stored):
    """What came with a log: the names of its columns, and any randomly exposed rows."""

    columns: Columns
    random_rows: Log | None = None


def log_from_frame(frame: pd.DataFrame, columns: Columns, time: np.ndarray | float = np.nan) -> Log:
    """Build a log from a frame's `columns`. `time` is in seconds since 1970, and NaN where unknown."""
    if columns.user == columns.item:
        raise RecauseError(f"user and item both name the column {columns.user!r}.")
    if columns.threshold is not None and columns.label is None:
        raise RecauseError("threshold needs a label: the column of ratings.")
    ids = [column(frame, name) for name in (columns.user, columns.item)]
    if not 0 < len(frame) <= MOST_ROWS:
        raise RecauseError(f"A log has from 1 to {MOST_ROWS:,} rows, not {len(frame):,}.")
    with ThreadPoolExecutor(2) as pool:
        (user, users), (item, items) = pool.map(index_ids, ids)
    click, reward = columns.outcomes(frame)
    if columns.reward:
        reward = values.numbers(column(frame, columns.reward))
    counts = {
        f"Users, from column {columns.user!r}": len(users),
        f"Items, from column {columns.item!r}": len(items),
        columns.rule: int(click.sum()),
    }
    if not click.any():
        raise RecauseError(f"The log has no clicks to learn from. {columns.rule}.")
    return Log(
        rows=log_rows(user, item, click, reward, time), users=vocabulary(users), items=vocabulary(items), counts=counts
    )


def with_features(log: Log, kind: str, table: pd.DataFrame, id_column: str | int) -> Log:
    """Give the log's users or items the features in `table`. Those that it lacks go at the end of the vocabulary."""
    names = log.users if kind == USER else log.items
    row, described = index_ids(column(table, id_column))
    known = pd.Index(names[ID])
    index = look_up(known, described, kind)
    if not (index >= 0).any():
        raise RecauseError(
            f"The {kind} features describe none of the log's {kind}s, whose ids look like {known[:3].tolist()}."
        )
    new = index < 0
    index[new] = len(known) + np.arange(new.sum())
    tags, traits = describe(table.drop(columns=id_column), index[row], len(known) + int(new.sum()))
    names = pd.DataFrame({ID: known.append(described[new]), TAGS: tags, TRAITS: traits})
    counts = {f"{kind.capitalize()}s with features": len(described), f"New {kind}s, with features only": int(new.sum())}
    return log.model_copy(update={f"{kind}s": names, "counts": log.counts | counts})


def random_rows_of(log: Log, frame: pd.DataFrame, columns: Columns) -> Log:
    """Read `frame` as randomly exposed rows, dropping those of users or items that the log does not know."""
    user = look_up(pd.Index(log.users[ID]), column(frame, columns.user), USER)
    item = look_up(pd.Index(log.items[ID]), column(frame, columns.item), ITEM)
    if columns.label is None:
        raise RecauseError("Randomly exposed rows need a label column that says which were clicked.")
    rows = log_rows(user, item, *columns.outcomes(frame))
    return log.with_rows(rows[(user >= 0) & (item >= 0)])
