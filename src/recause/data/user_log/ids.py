"""Mapping a user's ids to our indices."""

import re
import unicodedata
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa

from recause.data.user_log import values
from recause.errors import RecauseError

MOST_CHARACTERS = 4096  # in an id
_MANY_ROWS = 2_000_000
_CACHED_IDS = 50_000
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,39}")


def index_ids(ids: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Return each id's index and the distinct ids, which are sorted so that row order does not matter."""
    values.require(ids.notna().to_numpy(), ids, "an id")
    index, distinct = _index_scattered(ids) if _is_scattered_text(ids) else _index(ids)
    fits = distinct.str.strip() != "" if distinct.dtype == "str" else np.isfinite(distinct.to_numpy(float))
    if not fits.all():
        values.require(fits[index], ids, "an id")
    if distinct.dtype == "str" and not (fits := distinct.str.len() <= MOST_CHARACTERS).all():
        values.require(fits[index], ids, f"an id of at most {MOST_CHARACTERS:,} characters")
    return index, distinct


def _index(ids: pd.Series) -> tuple[np.ndarray, pd.Index]:
    try:
        codes, distinct = pd.factorize(ids)
    except TypeError as error:
        raise RecauseError(f"Column {ids.name!r} cannot hold ids: {error}.") from error
    distinct = pd.Index(distinct if distinct.dtype == "str" else distinct.to_numpy()).infer_objects()
    if distinct.dtype == object:
        distinct = pd.Index([_ordinary(each) for each in distinct], tupleize_cols=False)
        if distinct.dtype == object and all(isinstance(each, int) for each in distinct):  # too long for 64 bits
            distinct = distinct.astype(str)
    if not (distinct.dtype == "str" or distinct.dtype.kind in "iuf" or distinct.empty):
        raise RecauseError(f"Column {ids.name!r} must hold only text or only numbers. Convert it with .astype(str).")
    order, place = distinct.argsort(), np.empty(len(distinct), np.int32)
    place[order] = np.arange(len(order))
    return place.take(codes, mode="clip"), distinct[order]


def _is_scattered_text(ids: pd.Series) -> bool:
    """Whether these are text ids so many and so mixed that pandas would miss the cache on most rows.

    Those misses would be most of the time that reading the log takes.
    """
    return ids.dtype == "str" and len(ids) >= _MANY_ROWS and ids.iloc[: 2 * _CACHED_IDS].nunique() > _CACHED_IDS


def _index_scattered(ids: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Index ids with DuckDB, which is slower to start, but looks many up at once and on every core."""
    from recause.data.user_log.database import quiet_database  # serving a model does not load DuckDB

    rows, index = pa.table({"id": ids, "row": np.arange(len(ids), dtype=np.int32)}), np.empty(len(ids), np.int32)
    with quiet_database() as db:
        distinct = db.from_arrow(rows).select("id").distinct().order("id").to_arrow_table()
        places = distinct.append_column("place", [np.arange(len(distinct), dtype=np.int32)])
        joined = db.from_arrow(rows).set_alias("rows").join(db.from_arrow(places), "id").select("row, place")
        for batch in joined.to_arrow_table().to_batches():
            index[batch["row"].to_numpy()] = batch["place"].to_numpy()
    return index, pd.Index(distinct["id"].to_pandas()).rename(None)


def look_up(known: pd.Index, ids: Any, kind: str, any_length: bool = False) -> np.ndarray:
    """Return each id's index in `known`, or -1.

    An id that is not known as it is matches one that differs only as files and libraries make ids differ: in its
    type, as 7, 7.0 and "7" do, in the spaces around it, or in how its accents are composed. "007" is not "7".
    """
    try:
        ids = pd.Index(ids, tupleize_cols=False)
        if ids.dtype != known.dtype and ids.dtype.kind == known.dtype.kind == "i" and not ids.hasnans:
            narrow = ids.to_numpy(np.int64).astype(f"i{known.dtype.itemsize}")  # or pandas converts all of `known`
            ids = pd.Index(narrow) if (narrow == ids).all() else ids
        index = known.get_indexer(ids)
    except TypeError as error:
        raise RecauseError(f"Each {kind} id must be text or a number: {error}.") from error
    if not len(misses := np.flatnonzero(index < 0)):
        return index
    if ids.hasnans:
        raise RecauseError(f"A {kind} id is missing.")
    codes, unknown = ids[misses].factorize()
    texts = [_as_text(each) for each in unknown.tolist()]
    if not any_length:
        require_short(max(texts, key=len), kind)
    if known.empty:
        return index
    if known.dtype == object:  # text and numbers
        return look_up(pd.Index(map(str, known)), ids, kind) if known.astype(str).is_unique else index
    if known.dtype == "str":
        spellings: list[list[Any]] = [
            [text, f"{text}.0" if _WHOLE.fullmatch(text) else unicodedata.normalize("NFD", text)] for text in texts
        ]
    else:
        spellings = [[int(text)] if _WHOLE.fullmatch(text) else [] for text in texts]
    places = [next((known.get_loc(each) for each in options if each in known), -1) for options in spellings]
    index[misses] = np.array(places)[codes]
    return index


def spelled_like(known: pd.Index, ids: pd.Index, kind: str) -> pd.Index:
    """Return the ids as `known` has them. The others get its type, so that the two can be joined."""
    index, is_text = look_up(known, ids, kind), known.dtype == "str"
    spelled = known[index].tolist()
    for place in np.flatnonzero(index < 0):
        spelled[place] = new = ids[place]
        if is_text and not isinstance(new, str):
            spelled[place] = _as_text(new)
        elif not is_text and isinstance(new, str):
            if not _WHOLE.fullmatch(_as_text(new)):
                raise RecauseError(f"The {kind} id {new!r} is not a whole number, as the log's ids are.")
            spelled[place] = int(_as_text(new))
    return pd.Index(spelled) if spelled else known[:0]


def require_short(text: str, kind: str) -> None:
    if len(text) > MOST_CHARACTERS:
        raise RecauseError(f"The {kind} id {text[:20]!r}... has over {MOST_CHARACTERS:,} characters.")


def _ordinary(value: Any) -> Any:
    """Turn a database's id into text or a number. Bytes that are not text are spelt in hexadecimal."""
    match value:
        case Decimal() if value.is_finite() and value == value.to_integral_value():
            return int(value)
        case Decimal() | UUID():
            return str(value)
        case bytes():
            text = value.decode(errors="replace")
            return text if text.isprintable() and "\ufffd" not in text else value.hex()
    return value


def _as_text(value: Any) -> str:
    text = unicodedata.normalize("NFC", str(_ordinary(value)).strip())
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text)
