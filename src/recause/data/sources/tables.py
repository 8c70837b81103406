"""Reading a publisher's delimited files."""

from collections.abc import Sequence
from io import BytesIO

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from recause.data.columns import ITEM, REWARD, USER
from recause.data.sources.files import SourceFiles
from recause.errors import RecauseError

# In a file of whole numbers alone, a comma or a semicolon can only be a separator.
SEPARATORS_TO_SPACES = bytes.maketrans(b",;", b"  ")


def read_ratings(files: SourceFiles, name: str, extra: Sequence[str] = ()) -> pd.DataFrame:
    """Read lines of user, item, a rating from 1 to 5 and any `extra` columns: whole numbers, with no header."""
    columns = [USER, ITEM, REWARD, *extra]
    try:
        table = pd.read_csv(
            BytesIO(files.read(name).translate(SEPARATORS_TO_SPACES)), sep=r"\s+", header=None, dtype=str
        )
    except ValueError as error:
        raise RecauseError(f"Cannot read {name}: {str(error).strip()}") from error
    if table.shape[1] != len(columns):
        raise RecauseError(f"{name} should have {len(columns)} columns, but has {table.shape[1]}.")
    table.columns = columns
    for column in columns:
        rating = column == REWARD
        fits = table[column].str.fullmatch("[1-5]" if rating else r"\d{1,18}")
        require_rows(
            fits, name, table[column].rename("rating" if rating else column), "1 to 5" if rating else "a whole number"
        )
    return table.astype(np.int64)


def read_csv(
    files: SourceFiles, name: str, numbers: Sequence[str], texts: Sequence[str] = (), decimals: Sequence[str] = ()
) -> pd.DataFrame:
    """Read the named columns of a comma-separated file with a header. `numbers` are whole, and never missing."""
    types = (
        dict.fromkeys(numbers, pa.int64()) | dict.fromkeys(texts, pa.string()) | dict.fromkeys(decimals, pa.float64())
    )
    options = csv.ConvertOptions(column_types=types, include_columns=list(types))
    try:
        table = csv.read_csv(pa.BufferReader(files.read(name)), convert_options=options).to_pandas()
    except pa.ArrowException as error:
        cause = str(error).replace(" in include_columns", "")
        raise RecauseError(f"Cannot read {name}, which should have commas and a header: {cause}") from error
    table = table.dropna(how="all", subset=numbers)
    for column in numbers:
        require_rows(table[column].notna(), name, table[column], "a whole number")
    return table.astype(dict.fromkeys(numbers, np.int64))


def require_rows(holds: pd.Series, name: str, values: pd.Series, expected: str) -> None:
    """Raise an error about the first row of the file `name` where `holds` is false."""
    if not holds.all():
        row = holds.idxmin()
        raise RecauseError(f"{name}, row {row + 1}: {values.name} should be {expected}, not {values[row]}.")


def index_ids(*columns: pd.Series | np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the sorted ids of all the columns, and each column as indices into them."""
    codes, ids = pd.factorize(np.concatenate(columns), sort=True)
    return ids, np.split(codes, np.cumsum([len(column) for column in columns])[:-1])
