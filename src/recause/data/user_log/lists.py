"""Reading a file of items to allow or to block."""

import csv
import re
from contextlib import suppress
from pathlib import Path

import pandas as pd

from recause.data.columns import ID, ITEM, USER
from recause.data.log import Log
from recause.data.user_log.delimited import text_of
from recause.data.user_log.files import Dialect, is_parquet, read_rows, reading_file
from recause.data.user_log.finding import id_column
from recause.data.user_log.formulas import unguarded
from recause.data.user_log.ids import look_up
from recause.data.user_log.names import USUAL, plain
from recause.data.user_log.roles import Columns
from recause.errors import RecauseError


def read_list(
    path: Path, log: Log, columns: Columns, dialect: Dialect, flag: str
) -> tuple[pd.Series | pd.DataFrame, dict[str, int]]:
    """Return the listed items, or pairs of user and item if the file has both, and counts of what matched.

    The file has an id on each line, commas and all, or is a table with a column of items.
    """
    known = pd.Index(log.items[ID])
    names = {"id", plain(columns.item), *USUAL[ITEM]} - {"1", "2"}
    with reading_file(path):
        lines, users = [] if is_parquet(path) else _lines(path, dialect), None
        first = re.split(r"[,;\t|]|::", lines[0]) if lines and lines[0] not in known else []
        has_header = any(plain(cell) in names for cell in first)
        ids = unguarded(pd.Series([_only_cell(line, known) for line in lines[has_header:]], dtype="str"))
        matches_none = len(ids) and not (look_up(known, ids, ITEM, any_length=True) >= 0).any()
        if is_parquet(path) or matches_none or (has_header and len(first) > 1):
            frame = read_rows(path, Dialect(encoding=dialect.encoding), flag, [str(columns.item)]).frame
            found = id_column(frame, ITEM, columns.item, known)
            if len(found) > 1:
                raise RecauseError(f"Columns {found} could each hold the items. Give them a header, with one `item`.")
            if found:
                frame = frame.dropna(subset=found)
                wanted = {plain(columns.user), *USUAL[USER]} - {"1", "2"}
                ids, users = frame[found[0]], next((frame[name] for name in frame if plain(name) in wanted), None)
            elif is_parquet(path):
                ids = frame.iloc[:, 0].dropna()
        is_known = look_up(known, ids, ITEM) >= 0
        if len(ids) and not is_known.any():
            raise RecauseError(
                f"It lists none of the log's items, whose ids look like {known[:3].tolist()}, but {ids[:3].tolist()}."
            )
        counts = {f"Lines of {path.name} that name an item": int(is_known.sum())}
        if unknown := ids[~is_known].tolist():
            counts[f"Lines of {path.name} that match no item, such as {str(unknown[:3])[:100]}"] = len(unknown)
        if users is None:
            return ids, counts
        if strangers := users[look_up(pd.Index(log.users[ID]), users, USER) < 0].tolist():
            counts[f"Lines of {path.name} that match no user, such as {str(strangers[:3])[:100]}"] = len(strangers)
        return pd.DataFrame({USER: users, ITEM: ids}), counts


def _lines(path: Path, dialect: Dialect) -> list[str]:
    with text_of(path, dialect.encoding) as text:
        return [line for line in text.read().removeprefix("\ufeff").split("\n") if line.strip(" \t,;")]


def _only_cell(line: str, known: pd.Index) -> str:
    """Return a line without the quotes and empty cells that a CSV adds, unless it is an id as it stands."""
    with suppress(csv.Error, ValueError):
        [cell] = filter(None, next(csv.reader([line.strip().rstrip(";")])))
        return line if line in known else cell
    return line
