"""Mapping a user's ids to our indices."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from recause.data.user_log import values
from recause.errors import RecauseError

_MANY_ROWS = 2_000_000
_CACHED_IDS = 50_000


def index_ids(ids: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Return each id's index and the distinct ids, which are sorted so that row order does not matter."""
    values.require(ids.notna().to_numpy(), ids, "an id")
    index, distinct = _index_scattered(ids) if _is_scattered_text(ids) else _index(ids)
    fits = distinct.str.strip() != "" if distinct.dtype == "str" else np.isfinite(distinct.to_numpy(float))
    if not fits.all():
        values.require(fits[index], ids, "an id")
    return index, distinct


def _index(ids: pd.Series) -> tuple[np.ndarray, pd.Index]:
    try:
        codes, distinct = pd.factorize(ids)
    except TypeError as error:
        raise RecauseError(f"Column {ids.name!r} cannot hold ids: {error}.") from error
    distinct = pd.Index(distinct if distinct.dtype == "str" else distinct.to_numpy()).infer_objects()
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
    from recause.data.user_log.files import quiet_database  # serving a model does not load DuckDB

    rows, index = pa.table({"id": ids, "row": np.arange(len(ids), dtype=np.int32)}), np.empty(len(ids), np.int32)
    with quiet_database() as db:
        distinct = db.from_arrow(rows).select("id").distinct().order("id").to_arrow_table()
        places = distinct.append_column("place", [np.arange(len(distinct), dtype=np.int32)])
        joined = db.from_arrow(rows).set_alias("rows").join(db.from_arrow(places), "id").select("row, place")
        for batch in joined.to_arrow_table().to_batches():
            index[batch["row"].to_numpy()] = batch["place"].to_numpy()
    return index, pd.Index(distinct["id"].to_pandas()).rename(None)


def look_up(known: pd.Index, ids: Any, kind: str) -> np.ndarray:
    """Return each id's index in `known`, or -1.

    A known id in another type is an error, since it would pass for a new one.
    """
    try:
        ids = pd.Index(ids, tupleize_cols=False)
        index = known.get_indexer(ids)
    except TypeError as error:
        raise RecauseError(f"Each {kind} id must be text or a number: {error}.") from error
    if (index < 0).any():
        unknown = ids[index < 0]
        if unknown.hasnans:
            raise RecauseError(f"A {kind} id is missing.")
        if (unknown.dtype == "str") != (known.dtype == "str"):
            twins = unknown[unknown.astype(str).isin(known.astype(str))].tolist()
            if twins:
                raise RecauseError(
                    f"The {kind} id {twins[0]!r} is of another type than the log's, such as {known[:1].tolist()[0]!r}."
                )
    return index
