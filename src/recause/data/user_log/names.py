"""Finding a file's header, and what each of its columns is for."""

import re
from collections.abc import Collection, Iterable, Mapping

import pandas as pd

from recause.errors import RecauseError

# In order of preference, and as `plain` spells them.
_USERS = ["user", "customer", "visitor", "member", "account", "client", "viewer", "reader"]
_ITEMS = ["item", "product", "video", "movie", "article", "track", "song", "book", "content", "photo"]
_CLICKS = ["click", "clicked", "clicks", "isclick", "isclicked", "label", "liked"]
_EVENTS = ["event", "eventtype", "action"]
USUAL = {
    "user": [*(name + end for name in _USERS for end in ("id", "")), "uid", "username"],
    "item": [*(name + end for name in _ITEMS for end in ("id", "")), "iid", "sku", "asin", "isbn"],
    "label": [*_CLICKS, "rating", "stars", "score", *_EVENTS],
    "event": _EVENTS,
    "order": ["step", "sequence", "seq"],
    "weight": [],
    "time": ["timestamp", "time", "datetime", "ts", "timems", "eventtime", "createdat", "date"],
    "reward": ["reward", "watchratio"],
    "tags": ["tags", "tag", "genres", "genre", "categories", "category", "feat"],
}
NO_COLUMN = "none"
_MOST_TITLE_ROWS = 10


def plain(name: object) -> str:
    """Return a name in lower case, with only its letters and digits."""
    return re.sub(r"[\W_]", "", str(name)).lower()


def with_header(cells: pd.DataFrame, given: Iterable[str | None] = ()) -> pd.DataFrame:
    """Find the header in text under numbered columns. Return the rows below it, under its names, numbered from 1.

    The header is the first row that names a user or an item column, or else the first full row. If that looks
    like the rows below it there is no header, and the columns are named 1, 2 and so on.
    """
    top = cells.head(_MOST_TITLE_ROWS).apply(lambda column: column.str.strip().replace("", None))
    filled = top.notna().sum(axis=1)
    known = {*USUAL["user"], *USUAL["item"], *(plain(name) for name in given if name and not name.isdigit())}
    naming = top.map(plain, na_action="ignore").isin(known).any(axis=1) & (filled >= min(2, filled.max()))
    row = naming.idxmax() if naming.any() else filled.idxmax()
    names = [str(place + 1) if pd.isna(name) else name for place, name in top.loc[row].items()]
    if not naming.any() and _is_data(cells, row):
        names, row = [str(place + 1) for place in cells.columns], row - 1
    rows = cells.iloc[row + 1 :]
    for place, cell in cells.iloc[max(row, 0)].dropna().items():
        if place and cell.startswith(" ") and rows[place].dropna().str.startswith(" ").all():  # as in "a, b"
            rows[place] = rows[place].str.slice(1)
    rows = rows.set_axis(names, axis=1)
    unnamed = [name for place, name in enumerate(names) if name == str(place + 1) and rows[name].isna().all(axis=None)]
    return rows.drop(columns=unnamed).set_axis(pd.RangeIndex(1, len(rows) + 1))


def _is_data(cells: pd.DataFrame, row: int) -> bool:
    """Whether a row looks like data, not a header.

    It does if a cell is a number, occurs again below, or differs from the one below only in its digits.
    """
    below = cells.iloc[row + 1 : row + 100_000]
    return any(
        re.fullmatch(r"[-+\d.,]+", value)
        or (below[place] == value).any()
        or (
            re.search(r"\d", value)
            and re.sub(r"\d+", "0", value) in set(below[place][:1].str.replace(r"\d+", "0", regex=True))
        )
        for place, value in cells.iloc[row].dropna().items()
    )


def find_columns(names: Collection[str], given: Mapping[str, str | None], flag: str) -> dict[str, str]:
    """Find the column of each role in `given`: as named there, or else by a usual name.

    `flag` spells an option in messages, as in --{}.
    """
    found: dict[str, str] = {}
    for role, name in sorted(given.items(), key=lambda pair: pair[1] is None):
        if name == NO_COLUMN:
            continue
        free = [column for column in names if column not in found.values()]
        for wanted in USUAL[role] if name is None else [plain(name)]:
            matches = [column for column in free if column == name] or [
                column for column in free if plain(column) == wanted
            ]
            if len(matches) > 1:
                raise RecauseError(
                    f"Several columns could be the {role}: {matches}. Rename one, or use {flag.format(role)}."
                )
            if matches:
                found[role] = matches[0]
                break
        if name is not None and role not in found:
            raise RecauseError(f"{flag.format(role)} names '{name}', but the columns left are {free}.")
    missing = [role for role in ("user", "item") if role in given and role not in found]
    rest = [column for column in names if column not in found.values()]
    if missing and not len(rest) == len(set(rest)) == len(missing):
        flags = " and ".join(flag.format(role) for role in missing)
        raise RecauseError(
            f"Cannot tell which column is the {' or the '.join(missing)} among {list(names)}. Use {flags}."
        )
    return found | dict(zip(missing, rest, strict=False))
