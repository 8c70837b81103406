"""Parsing columns of labels, numbers and times, as people spell them."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from recause.errors import RecauseError

_YES = ["true", "t", "yes", "y", "click", "clicked"]
_NO = ["false", "f", "no", "n", "impression", "shown", "skip", "skipped"]
_WORDS = dict.fromkeys(_YES, "1") | dict.fromkeys(_NO, "0")
_SPREADSHEET_1970 = 25_569
_DAY_AND_MONTH = r"^(\d{1,2})[./-](\d{1,2})[./-](\d{4}|\d{2})\b,?(.*)$"


def require(holds: np.ndarray | pd.Series, column: pd.Series, expected: str) -> None:
    """Raise an error about the first row of `column` where `holds` is false."""
    if not holds.all():
        place = int(np.argmin(holds))
        value = "nothing" if pd.isna(column.iloc[place]) else repr(str(column.iloc[place])[:40])
        raise RecauseError(
            f"Column {column.name!r}, row {column.index[place]}: expected {expected}, but found {value}."
        )


def _by_distinct_text(column: pd.Series, parse: Callable[[pd.Series], pd.Series]) -> np.ndarray:
    codes, texts = pd.factorize(column)
    parsed = parse(pd.Series(texts).astype(str).str.strip())
    return np.append(parsed.to_numpy(float, na_value=np.nan), np.nan)[codes]


def _parse_numbers(texts: pd.Series) -> pd.Series:
    """Parse text as numbers.

    A comma is a decimal one, unless every comma in the column could also separate thousands.
    """
    commas = texts[texts.str.contains(",", regex=False)]
    if not commas.str.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+").all():
        texts = texts.str.replace(",", ".", regex=False)
    return pd.to_numeric(texts, errors="coerce")


def maybe_numbers(column: pd.Series, words: bool = False) -> np.ndarray:
    """Parse a column as floats, with NaN where a value is no number. With `words`, yes is 1 and no is 0."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    return _by_distinct_text(
        column, lambda texts: _parse_numbers(texts.str.lower().replace(_WORDS) if words else texts)
    )


def numbers(column: pd.Series) -> np.ndarray:
    """Parse a column as floats, and refuse any value that is not a finite number."""
    values = maybe_numbers(column)
    require(np.isfinite(values), column, "a finite number, with no separator of thousands")
    return values


def labels(column: pd.Series) -> np.ndarray:
    """Parse a column of ratings or of words such as yes and no as floats, and refuse anything else."""
    values = maybe_numbers(column, words=True)
    require(np.isfinite(values), column, "0 or 1, true or false, yes or no, or a rating")
    return values


def time_unit(column: pd.Series) -> tuple[float, float] | None:
    """Return how many of a column's units make a second, and its value at 1970. None if it does not count time."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return None
    values = maybe_numbers(column.dropna()[:100])
    if not np.isfinite(values).all() or ((values > 19e6) & (values < 21e6)).all():  # those are dates, as in 20240131
        return None
    values = maybe_numbers(column.dropna())
    if ((values > 30_000) & (values < 60_000)).all():  # a spreadsheet's count of days, 1982 to 2064
        return 1 / 86_400, _SPREADSHEET_1970
    # Seconds, or thousandths, millionths or billionths of them.
    return float(1000.0 ** np.searchsorted([1e11, 1e14, 1e17], np.nanmedian(np.abs(values)))), 0


def seconds(column: pd.Series, unit: tuple[float, float] | None, day_first: bool | None, flag: str) -> np.ndarray:
    """Parse a column of times as seconds since 1970, with NaN where one is missing. Text without a zone is UTC.

    Args:
        unit: From `time_unit`, for a column of numbers.
    """
    if pd.api.types.is_datetime64_any_dtype(column):
        return _since_1970(pd.to_datetime(column, utc=True)).to_numpy(float)
    if unit:
        values = (maybe_numbers(column) - unit[1]) / unit[0]
        values = values.round() if unit[1] else values
    else:
        values = _by_distinct_text(column, lambda texts: _parse_dates(texts, column.name, day_first, flag))
    require(np.isfinite(values) | column.isna().to_numpy(), column, "a time, such as 2024-01-31 13:05:00 or 1706706300")
    return values


def _parse_dates(texts: pd.Series, name: object, day_first: bool | None, flag: str) -> pd.Series:
    parts = texts[texts.str.match(_DAY_AND_MONTH)].str.extract(_DAY_AND_MONTH)
    if len(parts):
        if day_first is None:
            could_be_month = [(parts[place].astype(int) <= 12).all() for place in (0, 1)]
            if all(could_be_month) and (parts[0].astype(int) != parts[1].astype(int)).any():
                raise RecauseError(
                    f"Column {name!r} has dates such as {texts[parts.index[0]]}, which could have the day or the "
                    f"month first. Set {flag.format('day_first')} to true or false, or save them as 2024-01-31."
                )
            day_first = not could_be_month[0]
        day, month = (parts[place].str.zfill(2) for place in ((0, 1) if day_first else (1, 0)))
        year = parts[2].where(parts[2].str.len() == 4, "20" + parts[2])
        texts = texts.mask(texts.index.isin(parts.index), year + "-" + month + "-" + day + parts[3])
    times = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
    # What else is left must have a year and a month that cannot be taken for a day: 31 Jan 2024, or 1:05 PM.
    other = times.isna() & texts.str.contains(r"\d{4}") & texts.str.contains(r"[A-Za-z]{2}")
    return _since_1970(times).fillna(
        _since_1970(pd.to_datetime(texts[other], format="mixed", utc=True, errors="coerce"))
    )


def _since_1970(times: pd.Series) -> pd.Series:
    return (times - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds()
