"""Parsing columns of labels, numbers and times, as people spell them."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from recause.errors import RecauseError

_YES = ["true", "t", "yes", "y", "click", "clicked"]
_NO = ["false", "f", "no", "n", "impression", "shown", "skip", "skipped"]
_WORDS = dict.fromkeys(_YES, "1") | dict.fromkeys(_NO, "0")
_SPREADSHEET_1970 = 25_569
_MISSING = ["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n", "-", "?"]
_CURRENCY = "[$€£¥₹% \u00a0\u202f']"
_COMPACT_DATE = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)([0-2]\d)([0-5]\d)([0-5]\d)?$"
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
    """Parse text as numbers, which may have a currency's sign and separators of thousands.

    The later of a comma and a point is the decimal one. In a column with only commas they are decimal, unless every
    one could also separate thousands. Those numbers are left out, if no other has a decimal point.
    """
    with suppress(pa.ArrowInvalid):  # far faster, where all are plain
        return pd.Series(pa.array(texts).cast(pa.float64()).to_numpy(zero_copy_only=False), texts.index)
    texts = texts.str.replace(_CURRENCY, "", regex=True).str.replace("\u2212", "-", regex=False)
    commas = texts[texts.str.contains(",", regex=False)]
    if not commas.str.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?").all():
        grouped = texts.str.fullmatch(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?")
        texts = texts.mask(grouped, texts.str.replace(".", "", regex=False)).str.replace(",", ".", regex=False)
    elif texts.str.contains(r"\d\.\d|,\d{3},").any():
        texts = texts.str.replace(",", "", regex=False)
    return pd.to_numeric(texts, errors="coerce")


def is_missing(column: pd.Series) -> np.ndarray:
    """Return which cells of a column of labels or times are empty, or say so, as N/A and NULL do."""
    if column.dtype != "str":
        return column.isna().to_numpy()
    return _by_distinct_text(column, lambda texts: texts.str.lower().isin(_MISSING)) != 0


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
    require(np.isfinite(values), column, "a finite number that can be read in only one way")
    return values


def labels(column: pd.Series) -> np.ndarray:
    """Parse a column of ratings or of words such as yes and no as floats, and refuse anything else."""
    values = maybe_numbers(column, words=True)
    require(np.isfinite(values), column, "0 or 1, true or false, yes or no, or a rating")
    return values


def holds_times(column: pd.Series) -> bool:
    """Whether a column's values are dates, or counts of time since 1970 that, unlike ids, hardly ever repeat."""
    if pd.api.types.is_datetime64_any_dtype(column) or column.dropna().empty:
        return bool(column.notna().any())
    texts = column.dropna().astype(str).str.strip()
    if texts.str.match(r"\d{1,4}([-/.])(\d{1,2}|[A-Za-z]{3})[-/.]\d{1,4}\b|[A-Za-z\d]+ \w+,? \d{4}\b").mean() > 0.9:
        return bool(_parse_dates(texts.head(100), column.name, True, "{}").notna().mean() > 0.3)
    numbers = maybe_numbers(texts)
    is_recent = np.logical_or.reduce([(numbers > 6e8 * unit) & (numbers < 2.2e9 * unit) for unit in (1, 1e3, 1e6, 1e9)])
    return bool((is_recent | texts.str.match(_COMPACT_DATE)).mean() > 0.9 and texts.nunique() > len(texts) / 2)


def time_unit(column: pd.Series) -> tuple[float, float] | None:
    """Return how many of a column's units make a second, and its value at 1970. None if it does not count time."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return None
    first = column.dropna()[:100]
    values = maybe_numbers(first := first[~is_missing(first)])
    if not np.isfinite(values).all() or ((values > 19e6) & (values < 21e6)).all():  # those are dates, as in 20240131
        return None
    if _as_texts(first).str.match(_COMPACT_DATE).all():
        return None
    values = maybe_numbers(column.dropna())
    values = values[np.isfinite(values)]
    if ((values > 30_000) & (values < 60_000)).all():  # a spreadsheet's count of days, 1982 to 2064
        return 1 / 86_400, _SPREADSHEET_1970
    # Seconds, or thousandths, millionths or billionths of them.
    return float(1000.0 ** np.searchsorted([1e11, 1e14, 1e17], np.median(np.abs(values)))), 0


def _as_texts(column: pd.Series) -> pd.Series:
    return column.astype(str).str.strip().str.replace(r"^(\d+)\.0$", r"\1", regex=True)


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
    unread = column[~np.isfinite(values)]
    expected = f"a time, such as 2024-01-31 13:05:00 or 1706706300 (or set {flag.format('time')} to none)"
    require(is_missing(unread), unread, expected)
    return values


def _parse_dates(texts: pd.Series, name: object, day_first: bool | None, flag: str) -> pd.Series:
    if len(texts) and texts.iloc[0][:8].isdigit():
        texts = _as_texts(texts).str.replace(_COMPACT_DATE, r"\1\2\3T\4\5\6", regex=True)
    parts = texts[texts.str.match(_DAY_AND_MONTH)].str.extract(_DAY_AND_MONTH)
    if len(parts):
        texts = texts.mask(texts.index.isin(parts.index), _year_first(parts, texts, name, day_first, flag))
    times = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
    # What else is left must have a year and a month that cannot be taken for a day: 31-Jan-24, or 1:05 PM.
    rest = texts[times.isna()]
    for century, years in (("20", r"[0-5]\d"), ("19", r"[6-9]\d")):
        rest = rest.str.replace(rf"^(\d\d?)[- /]([A-Za-z]+)[- /]({years})\b", rf"\1 \2 {century}\3", regex=True)
    rest = rest[rest.str.contains(r"\d{4}") & rest.str.contains(r"[A-Za-z]{2}")]
    return _since_1970(times).fillna(_since_1970(pd.to_datetime(rest, format="mixed", utc=True, errors="coerce")))


def _year_first(parts: pd.DataFrame, texts: pd.Series, name: object, day_first: bool | None, flag: str) -> pd.Series:
    """Respell dates that are three numbers and a rest as ISO dates, or refuse them if they can be read in two ways."""
    first, second, third = (parts[place].astype(int) for place in range(3))
    example, is_short = texts[parts.index[0]], (parts[2].str.len() == 2).all()
    could_lead = is_short and (second <= 12).all() and third.between(1, 31).all() and (parts[0].str.len() == 2).all()
    year, month, day = parts[2], parts[0], parts[1]
    if could_lead and (first > 31).any():
        year, month, day = parts[0], parts[1], parts[2]
    elif day_first is None:
        could_be_month = [(numbers <= 12).all() for numbers in (first, second)]
        doubt = "the day or the month" if all(could_be_month) and (first != second).any() else None
        if could_lead and (first != third).any() and ("-" in example[:3] or first.nunique() < third.nunique()):
            doubt = "the day, the month or the year" if doubt else "the day or the year"
        if doubt:
            raise RecauseError(
                f"Column {name!r} has dates such as {example}, which could have {doubt} first. Set "
                f"{flag.format('day_first')} to true or false, or {flag.format('time')} to none, or save them as "
                "2024-01-31."
            )
        if not could_be_month[0]:
            month, day = day, month
    elif day_first:
        month, day = day, month
    elif could_lead and (first > 12).any():  # neither the day nor the month is first
        year, month, day = parts[0], parts[1], parts[2]
    year = year.where(year.str.len() == 4, year.str.zfill(2).lt("60").map({True: "20", False: "19"}) + year)
    return year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + parts[3]


def _since_1970(times: pd.Series) -> pd.Series:
    return (times - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds()
