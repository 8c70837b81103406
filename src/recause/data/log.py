"""The log that every source is read into."""

from collections.abc import Iterable
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from recause.data.columns import CLICK, ID, ITEM, OPTIONAL_SCHEMA, PLAYABLE, REWARD, SCHEMA, TAGS, TIME, USER, WEIGHT
from recause.errors import RecauseError
from recause.storage import Stored, with_defaults


class Log(Stored):
    """A log of what was shown to whom, and how it went. `users` and `items` map our indices to the source's ids."""

    MIGRATIONS = (with_defaults,)  # 2 adds `features`, and the rows' order and weight

    rows: pd.DataFrame
    users: pd.DataFrame
    items: pd.DataFrame
    signals: pd.DataFrame | None = Field(None, description="Other measures of satisfaction, row for row")
    features: dict[str, pd.DataFrame] = Field({}, description="The tables that describe users and items, with ids")
    counts: dict[str, int] = Field(default_factory=dict, description="Rows before and after each filter")

    @model_validator(mode="after")
    def _check(self) -> Self:
        found = {column: str(dtype) for column, dtype in self.rows.dtypes.items()}
        if not SCHEMA.items() <= found.items() <= (SCHEMA | OPTIONAL_SCHEMA).items():
            raise RecauseError(f"A log needs the columns {SCHEMA}, not {found}.")
        for column, names in ((USER, self.users), (ITEM, self.items)):
            if names[ID].isna().any() or not names[ID].is_unique:
                raise RecauseError(f"The {column} vocabulary has a missing or repeated id.")
            unsigned = self.rows[column].to_numpy().view(np.uint32)  # a negative index is then too large
            _require(unsigned < len(names), f"its {column} is not in the vocabulary")
        _require(np.isfinite(self.rows[REWARD].to_numpy()), "its reward is not a finite number")
        _require(~np.isinf(self.rows[TIME].to_numpy()), "its time is infinite")
        return self

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.items)

    @property
    def has_times(self) -> bool:
        return bool(self.rows[TIME].notna().any())

    @property
    def has_impressions(self) -> bool:
        """Whether any row was shown and not clicked."""
        return not self.rows[CLICK].all()

    def playable(self, kind: str) -> np.ndarray:
        """Return the indices of the users or the items that simulated sessions use. `kind` is USER or ITEM."""
        names = self.users if kind == USER else self.items
        return np.flatnonzero(names[PLAYABLE]) if PLAYABLE in names else np.arange(len(names))

    def pair_keys(self, rows: pd.DataFrame | None = None) -> np.ndarray:
        """Return an integer key for each of `rows` (by default the log's), equal for the same user and item."""
        rows = self.rows if rows is None else rows
        return rows[USER].to_numpy(np.int64) * len(self.items) + rows[ITEM].to_numpy()

    def showings(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """Return every row of these pairs, in an order that does not depend on the log's."""
        rows = self.rows[pd.Index(self.pair_keys()).isin(self.pair_keys(pairs))]
        return pairs if len(rows) == len(pairs) else rows.sort_values([USER, ITEM, CLICK])

    def fingerprint(self) -> str:
        """Return a text that tells this log's pairs and clicks from another's, in any order and with any repeats."""
        pairs = self.distinct()
        return f"{pd.util.hash_array(2 * pairs.pair_keys() + pairs.rows[CLICK].to_numpy()).sum():016x}"

    def distinct(self) -> Log:
        """Merge the rows of each pair into one, sorted by user and then item.

        A pair is clicked if it ever was, and keeps its best reward, highest weight and first time.
        """
        keys = self.pair_keys()
        if (keys[1:] > keys[:-1]).all():
            return self
        order = keys.argsort()
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        user, item = (self.rows[name].to_numpy()[order[starts]] for name in (USER, ITEM))
        click, reward, time = (
            merge.reduceat(self.rows[name].to_numpy()[order], starts)
            for name, merge in ((CLICK, np.maximum), (REWARD, np.maximum), (TIME, np.fmin))
        )
        rows = log_rows(user, item, click, reward, time)
        if WEIGHT in self.rows:
            rows[WEIGHT] = np.maximum.reduceat(self.rows[WEIGHT].to_numpy()[order], starts)
        return self.with_rows(rows)

    def subset(self, users: np.ndarray, items: np.ndarray) -> Log:
        """Keep the users and items at these rising indices, numbered anew, and the rows that have both."""
        if (len(users), len(items)) == self.shape:
            return self
        user, item = (pd.Index(kept).get_indexer(self.rows[kind]) for kind, kept in ((USER, users), (ITEM, items)))
        rows = self.rows.assign(**{USER: user.astype(np.int32), ITEM: item.astype(np.int32)})[(user >= 0) & (item >= 0)]
        users_kept, items_kept = self.users.iloc[users], self.items.iloc[items]
        return Log(
            rows=rows.reset_index(drop=True),
            users=users_kept.reset_index(drop=True),
            items=items_kept.reset_index(drop=True),
        )

    def present(self, kind: str) -> np.ndarray:
        """Return the indices of the users or the items that have a row."""
        return np.flatnonzero(np.bincount(self.rows[kind]))

    def with_ids(self) -> pd.DataFrame:
        """Return the rows with the source's ids in place of our indices."""
        ids = {kind: names[ID].array.take(self.rows[kind]) for kind, names in ((USER, self.users), (ITEM, self.items))}
        return self.rows.assign(**ids)

    def with_rows(self, rows: pd.DataFrame) -> Log:
        """Return a log of `rows` with the same vocabularies, and without signals or counts."""
        return Log(rows=rows.reset_index(drop=True), users=self.users, items=self.items, features=self.features)


def are_impressions(rows: int, clicks: int) -> bool:
    """Whether enough rows are unclicked for a log to record what was shown. A few are strays in a log of clicks."""
    return rows - clicks >= max(1, 0.03 * rows)


def crawlers(rows_per_user: np.ndarray) -> np.ndarray:
    """Return which users have so many more rows than the rest that they would steer a model.

    That takes 20 times the rows of the 90th percentile, and also 1% of the log: at least 200 rows, or any 10,000.
    """
    usual = np.quantile(rows_per_user[rows_per_user > 0], 0.9, method="lower")
    return rows_per_user > max(20 * usual, np.clip(rows_per_user.sum() / 100, 200, 10_000))


def withdrawn(pair_keys: np.ndarray, time: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return which clicks a dislike of the same pair takes back: one at the same time, later, or at an unknown time."""
    if not (disliked := weight < 0).any():
        return disliked
    latest = pd.Series(time[disliked]).fillna(np.inf).groupby(pair_keys[disliked]).max().reindex(pair_keys).to_numpy()
    return (weight > 0) & (np.nan_to_num(time, nan=-np.inf, neginf=-np.inf) <= latest)


def _require(holds: np.ndarray, fault: str) -> None:
    if not holds.all():
        raise RecauseError(f"Row {int(np.argmin(holds)) + 1} of the log is invalid: {fault}.")


def log_rows(
    user: ArrayLike, item: ArrayLike, click: ArrayLike, reward: ArrayLike, time: ArrayLike = np.nan
) -> pd.DataFrame:
    """Build a table of rows in the log's schema. A scalar fills its whole column."""
    size, columns = np.shape(user), zip(SCHEMA.items(), (user, item, click, reward, time), strict=True)
    return pd.DataFrame(
        {
            name: np.require(values if np.ndim(values) else np.full(size, values, kind), kind, ["E", "W"])
            for (name, kind), values in columns
        },
        copy=False,
    )


def vocabulary(ids: ArrayLike, tags: Iterable[Iterable[str]] | None = None) -> pd.DataFrame:
    """Build a table of users or items, with each one's id and tags. Its row numbers are our indices."""
    table = pd.DataFrame({ID: ids})
    table[TAGS] = [[]] * len(table) if tags is None else [list(entry_tags) for entry_tags in tags]
    return table


def tag_matrix(names: pd.DataFrame) -> np.ndarray:
    """Return which tags each entry of a vocabulary has: [entries, tags] of bool, tags in sorted order."""
    pairs = names[TAGS].explode().dropna()
    codes, tags = pd.factorize(pairs, sort=True)
    matrix = np.zeros((len(names), len(tags)), dtype=bool)
    matrix[pairs.index, codes] = True
    return matrix
