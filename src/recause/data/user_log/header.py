"""Finding the header of a table of text."""

import re
from collections.abc import Collection, Iterable

import pandas as pd

from recause.data.user_log.names import USUAL, plain

_USUAL_NAMES = {"id", "title", *(name for names in USUAL.values() for name in names)}
_TOP_ROWS, _SAMPLED_ROWS = 12, 100_000
_FEWEST_FOR_A_SHAPE = 10


def is_numbered(frame: pd.DataFrame) -> bool:
    """Whether the columns have numbers for names, as those of a file without a header do."""
    return all(str(name).isdigit() for name in frame.columns)


def names_columns(cells: Iterable[str], given: Collection[str] = ()) -> bool:
    """Whether two or more of a row's cells are usual or `given` names, one of them for users or items."""
    names = {plain(cell) for cell in cells}
    ids = {"id", *USUAL["user"], *USUAL["item"], *given}
    return len(names & {*_USUAL_NAMES, *given}) > 1 and bool(names & ids)


def with_header(
    cells: pd.DataFrame, given: Iterable[str | None] = (), has_header: bool | None = None
) -> tuple[pd.DataFrame, int]:
    """Return the rows below the header, under its names and numbered from 1, and the number of titles above it.

    The header is the first row that names its columns in the usual way, or else the first full row. If that looks
    like the rows below it there is no header, and the columns are named 1, 2 and so on.
    """
    top = cells.head(_TOP_ROWS).apply(lambda column: column.str.strip().replace("", None))
    filled, wanted = top.notna().sum(axis=1), {plain(name) for name in given if name and not name.isdigit()}
    # A title fills one cell. A header may leave some empty, as that of an index.
    row = first = int(((filled >= min(2, filled.max())) | (top[0].isna() & (filled > 0))).idxmax())
    if has_header is not False and not names_columns(top.loc[row].dropna(), wanted):
        naming = [place for place in top.index if names_columns(top.loc[place].dropna(), wanted)]
        if naming and not _recurs(cells, row):
            row = naming[0]
        elif has_header is None:
            if filled[row] < filled.max() - 1 and not _is_data(cells, row, wanted):
                row = int(filled.idxmax())
            has_header = not _is_data(cells, row, wanted)
    if has_header is False:
        row, names = first, [str(place + 1) for place in cells.columns]
    else:
        names = [str(place + 1) if pd.isna(name) else name for place, name in top.loc[row].items()]
    rows = cells.iloc[row + (has_header is not False) :]
    for place, cell in cells.iloc[row].dropna().items():
        if place and cell.startswith(" ") and rows[place].dropna().str.startswith(" ").all():  # as in "a, b"
            rows[place] = rows[place].str.slice(1).str.replace(r'^"(.*)"$', r"\1", regex=True).replace("", None)
    rows = rows.set_axis(names, axis=1)
    unnamed = [name for place, name in enumerate(names) if name == str(place + 1) and rows[name].isna().all(axis=None)]
    return rows.drop(columns=unnamed).set_axis(pd.RangeIndex(1, len(rows) + 1)), int((filled[:row] > 0).sum())


def _recurs(cells: pd.DataFrame, row: int) -> bool:
    """Whether one of a row's cells occurs again in its column, other than in a copy of the whole row."""
    values = cells.iloc[row].dropna()
    same = cells.iloc[row + 1 : row + _SAMPLED_ROWS][values.index] == values
    return bool((same.any(axis=1) & ~same.all(axis=1)).any())


def _is_data(cells: pd.DataFrame, row: int, wanted: Collection[str]) -> bool:
    """Whether a row looks like data, not a header.

    It does if a cell occurs again below. Otherwise it needs to have no usual name, and either a cell that is like
    those below but for its digits, or only cells that are spelt to the one pattern of their column.
    """
    values, below = cells.iloc[row].dropna(), cells.iloc[row + 1 : row + 1000]
    names = {plain(value) for value in values}
    if names & {"user", "userid", "item", "itemid", *wanted}:
        return False
    if _recurs(cells, row):
        return True
    if names & _USUAL_NAMES:
        return False

    def but_for_digits(text: str) -> str:
        return re.sub(r"\d+", "0", text)

    def pattern(text: str) -> str:
        return re.sub(r"[A-Z]", "A", re.sub(r"[a-z\d]", "a", text))

    return any(
        re.fullmatch(r"[-+\d.,]+|(?=.*\d)[\da-fA-F-]{8,}", value.strip())
        or (re.search(r"\d", value) and but_for_digits(value) in map(but_for_digits, below[place].dropna()))
        for place, value in values.items()
    ) or (
        len(below) >= _FEWEST_FOR_A_SHAPE
        and all(set(map(pattern, below[place].dropna())) == {pattern(value)} for place, value in values.items())
    )
