"""Turning a table that describes users or items into tags, traits and vectors."""

import re

import numpy as np
import pandas as pd

from recause.data.columns import ID
from recause.data.user_log.names import USUAL, plain
from recause.data.user_log.values import is_missing, maybe_numbers, require
from recause.errors import RecauseError

_BINS = 8
_FEWEST_NUMBERED = 8  # columns such as e0, e1... that make one vector
_VECTOR = r"\s*\[[-+\deE,\s]*\.[-+\d.eE,\s]*\]\s*"


def tidy_features(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table that can be stored. Each column holds numbers, text, or (as objects) vectors of one length."""
    table = table.rename(columns=lambda name: f"{name}_" if name == ID else str(name)).reset_index(drop=True)
    if not table.columns.is_unique:
        raise RecauseError(f"Several columns of features are named {table.columns[table.columns.duplicated()][0]!r}.")
    for prefix, names in table.columns.groupby(table.columns.str.replace(r"\d+$", "#", regex=True)).items():
        if (
            len(names) >= _FEWEST_NUMBERED
            and np.isfinite(values := np.stack([maybe_numbers(table[name]) for name in names], 1)).all()
            and (values % 1).any()
        ):
            table = table.drop(columns=names).assign(**{prefix: list(values)})
    return pd.DataFrame({name: _tidy(column) for name, column in table.items()}, table.index)


def _tidy(column: pd.Series) -> pd.Series:
    given = column.dropna()
    if given.empty or pd.api.types.is_numeric_dtype(column):
        return column if len(given) else column.astype(float)
    if isinstance(first := given.iloc[0], str) and re.fullmatch(_VECTOR, first):
        require(given.astype(str).str.fullmatch(_VECTOR), given, "a vector, such as [0.1, 0.2]")
        given = given.map(lambda text: np.array(re.findall(r"[^][,\s]+", text), np.float32))
    if pd.api.types.is_list_like(first := given.iloc[0]) and np.asarray(first).dtype.kind == "f" and len(first) > 1:
        fits = given.map(lambda vector: np.shape(vector) == np.shape(first) and np.isfinite(vector).all())
        require(fits, given, f"a vector of {len(first)} finite numbers")
        return given.map(lambda vector: np.asarray(vector, np.float32)).reindex(column.index)
    joined = given.map(lambda cell: "|".join(map(str, cell)) if pd.api.types.is_list_like(cell) else cell)
    return joined.astype(str).reindex(column.index)


def texts(table: pd.DataFrame) -> pd.Series:
    """Return each row's text: that of all the columns of a tidy table that hold no amounts, ids or vectors."""
    names = [
        name for name, column in table.items() if column.dtype == "str" and not plain(name).endswith(("id", "code"))
    ]
    columns = [table[name].fillna("") for name in names if not _is_amount(table[name].dropna())]
    return pd.Series(
        [". ".join(filter(None, cells)).replace("|", ", ") for cells in zip(*columns, strict=True)] or "", table.index
    )


def describe(table: pd.DataFrame, entry: np.ndarray, count: int) -> tuple[list[list[str]], list[list[str]]]:
    """Return the tags and the other traits of `count` entries. `entry` gives the owner of each row of `table`.

    A column with a usual name for tags holds lists. Any other gives a trait such as colour=red or price=3/8.
    """
    tags: list[pd.Series] = []
    traits: list[pd.Series] = []
    for name, column in table.set_axis(entry).items():
        if column.dtype == object:  # vectors
            continue
        column = column.dropna()
        if plain(name) in USUAL["tags"]:
            tags.append(_parts(column, r"[|,;]"))
        elif len(column):
            traits.append(f"{name}=" + (_bins(column) if _is_amount(column) else _parts(column, r"\|")))
    return _lists(tags, count), _lists(traits, count)


def _parts(column: pd.Series, separator: str) -> pd.Series:
    texts = column.explode().dropna().astype(str)
    parts = texts.str.split(separator, regex=True).explode().astype(str).str.strip(" []'\"")
    parts = parts.str.normalize("NFKC").str.lower()
    return parts[parts != ""]


def _is_amount(column: pd.Series) -> bool:
    if plain(column.name).endswith(("id", "code")):
        return False
    given = column[~is_missing(column)]
    return len(given) > 0 and bool(np.isfinite(maybe_numbers(given)).mean() > 0.9)  # the rest say "unknown" too


def _bins(column: pd.Series) -> pd.Series:
    """Label numbers by their quantile bin, so that neither units nor outliers matter.

    A few distinct values stay as they are.
    """
    values = pd.Series(maybe_numbers(column), column.index).dropna()
    if values.nunique() <= _BINS:
        return values.map("{:g}".format)
    return np.ceil(values.rank(pct=True) * _BINS).astype(int).astype(str) + f"/{_BINS}"


def _lists(parts: list[pd.Series], count: int) -> list[list[str]]:
    sets: list[set[str]] = [set() for _ in range(count)]
    for part in parts:
        for entry, tag in zip(part.index.tolist(), part.tolist(), strict=True):
            sets[entry].add(tag)
    return [sorted(tags) for tags in sets]
