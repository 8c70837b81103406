"""Reading and writing a user's tables. Text stays text, so ids keep their exact spelling."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet
from pydantic import Field, field_validator

from recause.config import Config
from recause.data.user_log.delimited import read_cells, uneven
from recause.data.user_log.formulas import could_run, guarded
from recause.data.user_log.header import is_numbered, names_columns, with_header
from recause.errors import RecauseError, naming_file

MOST_BYTES = 20 * 10**9
_MOST_SHEET_ROWS = 1_048_575


class Dialect(Config):
    """How a user's text files are written. What is not given is found from each file."""

    encoding: str = "utf-8"
    separator: str | None = Field(None, min_length=1)
    quotes: bool | None = Field(None, description="Whether quotes enclose cells, or are plain text")
    header: bool | None = Field(None, description="Whether the log's first row names its columns")

    @field_validator("separator")
    @classmethod
    def _spelled_out(cls, separator: str | None) -> str | None:
        if separator and (not separator.isascii() or set(separator) & set('"\r\n')):
            raise ValueError("it must be ASCII, and neither a quote nor a line end.")
        return {"tab": "\t", "\\t": "\t", "space": " "}.get(separator or "", separator)


class Rows(NamedTuple):
    frame: pd.DataFrame  # numbered from 1 below the header
    counts: dict[str, int]  # the lines that are no rows, by reason


def read_rows(path: Path, dialect: Dialect, flag: str, given: Iterable[str | None] = ()) -> Rows:
    """Read a Parquet file or delimited text, gzipped or not. `given` are names that its header may have."""
    if not path.is_file():
        raise RecauseError("This is not a file.")
    if not 0 < path.stat().st_size <= MOST_BYTES:
        raise RecauseError(f"It has {path.stat().st_size:,} bytes. A table has from 1 to {MOST_BYTES:,}.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".zip"):
        raise RecauseError("It is a spreadsheet or an archive. Save its table as CSV, TSV, gzip or Parquet.")
    if is_parquet(path):
        table = parquet.ParquetFile(path).read()
        frame = table.to_pandas(types_mapper=_keep_whole_numbers, ignore_metadata=True)
        for place, field in enumerate(table.schema):
            if field.type == pa.uuid():
                frame.isetitem(place, pd.Series(table[place].to_pylist()).map(str, na_action="ignore"))
        return Rows(frame.set_axis(frame.index + 1), {})
    cells, titles, notes = read_cells(path, dialect.encoding, dialect.separator, dialect.quotes, flag)
    if cells.empty:
        raise RecauseError("There are no rows.")
    frame, above = with_header(cells, given, dialect.header)
    for line, title in enumerate(titles, 1):  # a header or a row of another width is no title
        if len(title) > 1 and (names_columns(title) or is_numbered(frame)):
            raise uneven(line, " ".join(title), len(title), cells.shape[1], flag)
    counts = {
        "Title lines above the table": len(titles) + above,
        "Lines of spaces": sum(not note.strip() for note in notes),
    }
    if notes := [note for note in notes if any(map(str.isalnum, note))]:
        counts[f"Lines dropped for having one cell, such as {min(notes)[:40]!r}"] = len(notes)
    return Rows(frame, {reason: count for reason, count in counts.items() if count})


@contextmanager
def reading_file(path: Path) -> Iterator[None]:
    """Make an error about a file or its rows say which file it is."""
    try:
        yield
    except RecauseError as error:
        raise RecauseError(f"{path.name}: {error}") from error
    except (pa.ArrowException, OSError, UnicodeError, LookupError) as error:
        cause = " ".join(str(error).split())[:300]
        if isinstance(error, UnicodeError) or "invalid UTF8" in cause:
            cause = "it is not UTF-8. Save it as UTF-8, or give its encoding, such as cp1252 or utf-16."
        elif "straddl" in cause:
            cause = "a row has over 16 MB. Look for a stray quote."
        raise RecauseError(f"Cannot read {path}: {cause}") from error


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def _keep_whole_numbers(kind: pa.DataType) -> pd.ArrowDtype | None:
    """Keep integer columns in Arrow types. One missing value would otherwise round long ids to floats."""
    return pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None


def require_room(path: Path, rows: int) -> None:
    """Refuse a table that the file's format cannot hold."""
    if path.suffix.lower() == ".xlsx" and rows > _MOST_SHEET_ROWS:
        raise RecauseError(f"A sheet holds {_MOST_SHEET_ROWS:,} rows, not {rows:,}. Write .csv or .parquet.")


def write_table(table: pd.DataFrame, path: Path, exact: bool = False) -> int:
    """Write a table in the format that the path's suffix names. The file appears whole or not at all.

    Returns how many cells of a CSV or TSV were guarded against running as formulas. With `exact`, none is.
    """
    kinds, guards = [suffix.lower() for suffix in path.suffixes[-2:]], 0
    require_room(path, len(table))
    with replacing(path) as draft:
        if kinds[-1] == ".parquet":
            table.to_parquet(draft, index=False)
        elif kinds[-1] == ".xlsx":  # a spreadsheet would round long whole numbers, and run text that starts with =
            options = {"options": {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}}
            cells, sheet = table.astype(dict.fromkeys(table.columns[:2], str)), BytesIO()
            cells.to_excel(sheet, index=False, engine="xlsxwriter", engine_kwargs=options)
            draft.write_bytes(sheet.getbuffer())
        else:
            for name, column in table.items():
                if not exact and column.dtype == "str" and (count := int(could_run(column).sum())):
                    table, guards = table.assign(**{name: guarded(column)}), guards + count
            dialect = csv.WriteOptions(delimiter="\t" if ".tsv" in kinds else ",", quoting_header="none")
            with pa.output_stream(draft, "gzip" if kinds[-1] == ".gz" else None) as stream:
                csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), stream, dialect)
    return guards


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to. If the block succeeds it replaces `path`, or its link's target.

    A file that is replaced keeps its mode.
    """
    target = path.resolve()
    with naming_file(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as scratch:
            yield (draft := Path(scratch, target.name))
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
