"""Reading and writing a user's tables, with helpers for atomic writes and DuckDB.

Text stays text, so ids keep their exact spelling.
"""

import glob
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

from recause.errors import RecauseError

MOST_BYTES = 20 * 10**9
UNEVEN = (
    "its rows do not all split into the same columns. Look for a stray quote, a row that is short, long or only "
    "spaces, or a mixture of Windows and Unix line ends."
)
_MOST_SHEET_ROWS = 1_048_575
_DIALECT: dict[str, Any] = {"header": False, "all_varchar": True, "quotechar": '"', "escapechar": '"', "comment": ""}


def read_table(path: Path, encoding: str = "utf-8") -> pd.DataFrame:
    """Read a Parquet file or delimited text, gzipped or not.

    Parquet is returned as it is; text as strings under numbered columns, header rows included.
    """
    if not path.is_file():
        raise RecauseError(f"{path} is not a file.")
    if not 0 < path.stat().st_size <= MOST_BYTES:
        raise RecauseError(f"{path} has {path.stat().st_size:,} bytes. A table has from 1 to {MOST_BYTES:,}.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".zip"):
        raise RecauseError(f"{path} is a spreadsheet or an archive. Save its table as CSV, TSV, gzip or Parquet.")
    try:
        if is_parquet(path):
            table = parquet.ParquetFile(path).read()
            return table.to_pandas(types_mapper=_keep_whole_numbers, ignore_metadata=True)
        with _as_utf8(path, encoding) as text, quiet_database() as db:
            compression: Any = "gzip" if text.suffix.lower() == ".gz" else "none"
            rows = db.read_csv(glob.escape(str(text)), compression=compression, hive_partitioning=False, **_DIALECT)
            frame = rows.to_arrow_table().to_pandas()
    except (duckdb.Error, pa.ArrowException, OSError, UnicodeError, LookupError) as error:
        raise RecauseError(f"Cannot read {path}: {_cause(str(error))}") from error
    return frame.set_axis(range(frame.shape[1]), axis=1)


def read_ids(path: Path, known: pd.Series, encoding: str) -> pd.Series:
    """Return those of the `known` ids that the file's first column lists. A header is ignored, as an unknown id."""
    listed = known[known.astype(str).isin(read_table(path, encoding).iloc[:, 0].astype(str))]
    if listed.empty:
        raise RecauseError(f"{path.name} lists none of the log's items, whose ids look like {known[:3].tolist()}.")
    return listed


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def _keep_whole_numbers(kind: pa.DataType) -> pd.ArrowDtype | None:
    """Keep integer columns in Arrow types. One missing value would otherwise round long ids to floats."""
    return pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None


@contextmanager
def _as_utf8(path: Path, encoding: str) -> Iterator[Path]:
    if encoding.lower() in ("utf-8", "utf8"):
        yield path.resolve()
        return
    with TemporaryDirectory() as scratch, Path(scratch, "table.csv").open("wb") as copy:
        shutil.copyfileobj(pa.transcoding_input_stream(pa.input_stream(path), encoding, "utf-8"), copy)
        copy.flush()
        yield Path(copy.name)


def _cause(message: str) -> str:
    if "sniffing" in message:
        return UNEVEN
    if "invalid unicode" in message.lower() or "utf-16" in message.lower():
        return "it is not UTF-8. Save it as UTF-8, or give its encoding, such as cp1252 or utf-16."
    return " ".join(message.partition("Possible")[0].split())[:300]


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a table in the format that the path's suffix names. The file appears whole or not at all."""
    kinds = [suffix.lower() for suffix in path.suffixes[-2:]]
    if kinds[-1] == ".xlsx" and len(table) > _MOST_SHEET_ROWS:
        raise RecauseError(f"A sheet holds {_MOST_SHEET_ROWS:,} rows, not {len(table):,}. Write .csv or .parquet.")
    with replacing(path) as draft:
        if kinds[-1] == ".parquet":
            table.to_parquet(draft, index=False)
        elif kinds[-1] == ".xlsx":  # a spreadsheet would round long whole numbers, and run text that starts with =
            options = {"options": {"strings_to_formulas": False, "strings_to_urls": False}}
            cells = table.astype(dict.fromkeys(table.columns[:2], str))
            cells.to_excel(draft, index=False, engine="xlsxwriter", engine_kwargs=options)
        else:
            dialect = csv.WriteOptions(delimiter="\t" if ".tsv" in kinds else ",", quoting_header="none")
            with pa.output_stream(draft, "gzip" if kinds[-1] == ".gz" else None) as stream:
                csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), stream, dialect)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f".{path.name}-", dir=path.parent) as scratch:
        yield Path(scratch, path.name)
        Path(scratch, path.name).replace(path)


@contextmanager
def quiet_database() -> Iterator[duckdb.DuckDBPyConnection]:
    """Open an in-memory DuckDB that shows no progress bar, installs no extensions and spills nothing to disk."""
    with duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""}) as db:
        db.execute("set enable_progress_bar = false")
        yield db
