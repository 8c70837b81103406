"""Turning a table that describes users or items into tags."""

import numpy as np
import pandas as pd

from recause.data.user_log.names import USUAL, plain
from recause.data.user_log.values import maybe_numbers

_BINS = 8


def describe(table: pd.DataFrame, entry: np.ndarray, count: int) -> tuple[list[list[str]], list[list[str]]]:
    """Return the tags and the other traits of `count` entries. `entry` gives the owner of each row of `table`.

    A column with a usual name for tags holds lists. Any other gives a trait such as colour=red or price=3/8.
    """
    tags: list[pd.Series] = []
    traits: list[pd.Series] = []
    for name, column in table.set_axis(entry).items():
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
    if pd.api.types.is_list_like(column.iloc[0]) or plain(column.name).endswith(("id", "code")):
        return False
    return bool(np.isfinite(maybe_numbers(column)).mean() > 0.9)  # the rest are spellings of "unknown"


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
