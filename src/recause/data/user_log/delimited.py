"""Splitting a text file into cells, so that each line is a row, is counted as none, or is refused.

DuckDB's sniffer finds the dialect in the first lines. Arrow reads the file, since it reports each line that does not
fit, where DuckDB would skip some in silence.
"""

import csv
import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import mode
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from recause.data.user_log.database import quiet_database
from recause.data.user_log.formulas import unguarded
from recause.errors import RecauseError

MOST_NOTES = 10  # lines such as a title or a footer
_SAMPLE = 100_000  # characters
_BLOCK = 1 << 24  # bytes, and so the longest row
_JOINER = "\x1f"  # stands for a separator of several characters, which Arrow does not take
# The sniffer's options, strictest first. It tries `::` and the space only when asked.
_SNIFFS = (
    "delim='::', skip=0",
    "escape='\"'",
    "escape='\\'",
    "escape='\"', null_padding=true, parallel=false",
    "delim=' '",
    "strict_mode=false, quote=''",
)


class Cells(NamedTuple):
    table: pd.DataFrame  # text under numbered columns, with any header as a row
    titles: list[list[str]]  # the cells of the lines of another width above it
    notes: list[str]  # later lines without a separator


@contextmanager
def text_of(path: Path, encoding: str) -> Iterator[io.TextIOWrapper]:
    """Open a text file, gzipped or not, with any line ends."""
    with io.TextIOWrapper(_bytes_of(path), encoding) as text:
        yield text


def read_cells(path: Path, encoding: str, separator: str | None, quotes: bool | None, flag: str) -> Cells:
    """Read delimited text.

    Args:
        quotes: Whether quotes enclose cells. None takes it that they do, but refuses any that seem to join rows.
    """
    with text_of(path, encoding) as text:
        sample = text.read(_SAMPLE).removeprefix("\ufeff")
        sample = sample.rpartition("\n")[0] if text.read(1) else sample
    separator, escape = _dialect(sample, separator, quotes)
    delimiter = separator if len(separator) == 1 else _JOINER
    quoting: Any = csv.QUOTE_NONE if quotes is False else csv.QUOTE_MINIMAL
    lines = csv.reader(
        io.StringIO(sample.replace(separator, delimiter)), delimiter=delimiter, escapechar=escape, quoting=quoting
    )
    rows = [(lines.line_num, row) for row in lines if "".join(row).strip()]
    if not rows:
        return Cells(pd.DataFrame(), [], [])
    width = mode([len(row) for _, row in rows if len(row) > 1] or [1])
    first = next(place for place, (_, row) in enumerate(rows) if len(row) == width)
    first = first if first <= MOST_NOTES else 0  # so many lines are no title, and are refused below

    notes: list[str] = []
    misfits: list[arrow_csv.InvalidRow] = []

    def on_misfit(row: arrow_csv.InvalidRow) -> str:
        is_blank = not row.text.replace(delimiter, "").strip()
        if is_blank or not (delimiter in row.text or "\n" in row.text or len(notes) >= MOST_NOTES):
            notes.append(row.text)
            return "skip"
        misfits.append(row)
        return "error"

    def read(source: Path, use_threads: bool) -> pa.Table:
        names = [str(place) for place in range(width)]
        notes.clear()
        misfits.clear()
        with _bytes_of(source) as stream:
            return arrow_csv.read_csv(
                stream,
                arrow_csv.ReadOptions(
                    use_threads=use_threads,
                    block_size=_BLOCK,
                    column_names=names,
                    skip_rows=first and rows[first - 1][0],
                    encoding=encoding,
                ),
                arrow_csv.ParseOptions(
                    delimiter=delimiter,
                    quote_char=quotes is not False and '"',
                    escape_char=escape or False,
                    newlines_in_values=True,
                    invalid_row_handler=on_misfit,
                ),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.large_string()), null_values=[""], strings_can_be_null=True
                ),
            )

    with ExitStack() as stack:
        if delimiter != separator:
            copy = Path(stack.enter_context(TemporaryDirectory()), "table.csv")
            with text_of(path, encoding) as text, copy.open("w", encoding=encoding) as joined:
                joined.writelines(line.replace(separator, delimiter) for line in text)
            path = copy
        try:
            table = read(path, use_threads=True)
        except pa.ArrowInvalid:
            if not misfits:
                raise
            with suppress(pa.ArrowInvalid):  # only a single thread knows the line's number
                read(path, use_threads=False)
            row = misfits[0]
            raise uneven(row.number, row.text.replace(delimiter, separator), row.actual_columns, width, flag) from None

    frame = table.to_pandas().set_axis(range(width), axis=1)
    for place, column in enumerate(table.columns):
        if quotes is None and _holds(column, "\n"):
            _require_no_joined_rows(frame[place], delimiter, width, flag)
        if _holds(column, "'"):
            frame[place] = unguarded(frame[place])
    return Cells(frame, [row for _, row in rows[:first]], notes)


def uneven(line: int, text: str, cells: int, width: int, flag: str) -> RecauseError:
    """Return the error for a line that does not split as the others do."""
    return RecauseError(
        f"Line {line} has {cells} cells, where others have {width} columns: {text[:60]!r}. Look for a row that is "
        f"short or long, or a stray quote. {flag.format('separator')} and {flag.format('quotes')} say how to split."
    )


def _bytes_of(path: Path) -> pa.NativeFile:
    return pa.input_stream(path, "gzip" if path.suffix.lower() == ".gz" else None)


def _dialect(sample: str, separator: str | None, quotes: bool | None) -> tuple[str, str | None]:
    """Return the separator, and the backslash if it escapes quotes."""
    with TemporaryDirectory() as scratch, quiet_database() as db:
        file = Path(scratch, "sample.csv")
        file.write_text("".join(f"{line}\n" for line in sample.split("\n") if line.strip()), "utf-8", newline="\n")
        for options in _SNIFFS:
            options += "" if "quote=" in options else ", quote=''" if quotes is False else ", quote='\"'"
            query = f"from sniff_csv(?, header=false, all_varchar=true, comment='', {options})"
            with suppress(duckdb.Error):
                [(found, escape, width)] = db.execute(
                    f"select Delimiter, Escape, len(Columns) {query}", [str(file)]
                ).fetchall()
                if width > 1 and separator in (None, found):
                    return found, "\\" if escape == "\\" and '\\"' in sample and quotes is not False else None
    return separator or ",", None


def _holds(column: pa.ChunkedArray, character: str) -> bool:
    """Whether any cell has this ASCII character. Looking at the bytes is far faster than looking at each cell."""
    buffers = (chunk.buffers()[2] for chunk in column.chunks)
    return any((np.frombuffer(buffer, np.uint8) == ord(character)).any() for buffer in buffers if buffer)


def _require_no_joined_rows(column: pd.Series, delimiter: str, width: int, flag: str) -> None:
    """Refuse a column whose cells of several lines mostly hold a row's separators for each line."""
    cells = column[column.str.contains("\n", regex=False)].str.rstrip("\r\n")
    breaks = cells.str.replace(r"[\r\n]+", "\n", regex=True).str.count("\n")
    joined = cells.map(lambda cell: cell.count(delimiter)).eq(breaks * (width - 1)) & (breaks > 0)
    if joined.mean() > 0.5:
        raise RecauseError(
            f"A stray quote on line {joined.idxmax() + 1} seems to join the next {breaks[joined.idxmax()]:,} rows to "
            f"it. Set {flag.format('quotes')} to false if quotes are plain text, or to true if that is one cell."
        )
