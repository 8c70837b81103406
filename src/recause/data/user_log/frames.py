"""Turning a user's DataFrames into a log."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from recause.data.columns import CLICK, ID, ITEM, TAGS, TRAITS, USER
from recause.data.log import Log, log_rows, vocabulary
from recause.data.user_log import values
from recause.data.user_log.features import describe, tidy_features
from recause.data.user_log.ids import index_ids, look_up, spelled_like
from recause.data.user_log.roles import Columns, column, ids_in
from recause.errors import RecauseError
from recause.storage import Stored, with_defaults

MOST_ROWS = 500_000_000
_TOTAL = r"\s*((grand |sub-?)?totals?|sum|average|mean)\s*:?\s*"


class Origin(Stored):
    """What came with a log: the names of its columns, and any randomly exposed rows."""

    MIGRATIONS = (with_defaults,)  # 2 adds to `Columns` and `Log`

    columns: Columns
    random_rows: Log | None = None


def fitted_to(columns: Columns, frame: pd.DataFrame) -> Columns:
    """Return the columns with what this frame shows of them, so that later rows are read in the same way."""
    if columns.time is None:
        return columns
    return columns.model_copy(update={"time_unit": values.time_unit(column(frame, columns.time))})


def log_from_frame(frame: pd.DataFrame, columns: Columns, flag: str = "{}") -> Log:
    """Build a log from a frame's `columns`. `flag` spells a setting as the user gives it, such as --{}."""
    ids = [column(frame, name) for name in (columns.user, columns.item)]
    if not 0 < len(frame) <= MOST_ROWS:
        raise RecauseError(f"A log has from 1 to {MOST_ROWS:,} rows, not {len(frame):,}.")
    with ThreadPoolExecutor(2) as pool:
        (user, users), (item, items) = pool.map(index_ids, ids)
    rows = columns.rows(frame, user, item, flag)
    counts = {
        f"Users, from column {columns.user!r}": len(users),
        f"Items, from column {columns.item!r}": len(items),
        columns.rule: int(rows[CLICK].sum()),
    }
    for role in ("time", "order", "reward"):
        if (name := getattr(columns, role)) is not None:
            counts[f"Rows with {'an' if role == 'order' else 'a'} {role}, from column {name!r}"] = int(
                frame[name].count()
            )
    if not rows[CLICK].any():
        raise RecauseError(f"The log has no clicks to learn from. {columns.rule}.")
    return Log(rows=rows, users=vocabulary(users), items=vocabulary(items), counts=counts)


def with_features(log: Log, kind: str, table: pd.DataFrame, id_column: str | int) -> Log:
    """Give the log's users or items the features in `table`. Those that it lacks go at the end of the vocabulary."""
    names = log.users if kind == USER else log.items
    known, ids = pd.Index(names[ID]), ids_in(table, id_column, kind)
    row, described = index_ids(ids)
    is_total = described.astype(str).str.fullmatch(_TOTAL, case=False) & (look_up(known, described, kind) < 0)
    if totals := int(is_total[row].sum()):
        table = table[~is_total[row]]
        row, described = index_ids(ids[~is_total[row]])
    merged, described = spelled_like(known, described, kind).factorize()
    row, index = merged[row], look_up(known, described, kind)
    if not (index >= 0).any():
        raise RecauseError(
            f"The {kind} features describe none of the log's {kind}s, whose ids look like {known[:3].tolist()}."
        )
    new = index < 0
    index[new] = len(known) + np.arange(new.sum())
    table = tidy_features(table.drop(columns=ids.name))
    tags, traits = describe(table, index[row], len(known) + int(new.sum()))
    names = pd.DataFrame({ID: known.append(described[new]), TAGS: tags, TRAITS: traits})
    counts = {f"{kind.capitalize()}s with features": len(described), f"New {kind}s, with features only": int(new.sum())}
    if totals:
        counts[f"Rows of totals dropped from the {kind} features"] = totals
    features = log.features | {kind: table.assign(**{ID: names[ID].array.take(index[row])})}
    return log.model_copy(update={f"{kind}s": names, "features": features, "counts": log.counts | counts})


def random_rows_of(log: Log, frame: pd.DataFrame, columns: Columns) -> Log:
    """Read `frame` as randomly exposed rows, dropping those of users or items that the log does not know."""
    columns = columns.within(frame)
    user = look_up(pd.Index(log.users[ID]), column(frame, columns.user), USER)
    item = look_up(pd.Index(log.items[ID]), column(frame, columns.item), ITEM)
    if columns.label is None:
        raise RecauseError("Randomly exposed rows need a label column that says which were clicked.")
    rows = log_rows(user, item, *columns.outcomes(frame))
    return log.with_rows(rows[(user >= 0) & (item >= 0)])
