"""Reading a user's files into a log.

Columns are found by their names, and the log's `counts` say what was taken as what.
"""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field

from recause.config import Config
from recause.data.columns import ITEM, USER
from recause.data.log import Log
from recause.data.user_log import values
from recause.data.user_log.embeddings import with_embeddings
from recause.data.user_log.files import UNEVEN, is_parquet, read_table
from recause.data.user_log.frames import Origin, fitted_to, log_from_frame, random_rows_of, with_features
from recause.data.user_log.names import NO_COLUMN, USUAL, find_columns, plain, with_header
from recause.data.user_log.roles import Columns
from recause.errors import RecauseError

_USUAL_THRESHOLDS = {5: 4.0, 10: 8.0}  # by the top of the scale


class Reading(Config):
    """How to read a user's log. A column that is not named here is found by a usual name; `none` leaves it out."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    user: str | None = None
    item: str | None = None
    label: str | None = Field(None, description="Which rows were clicked, or their ratings")
    threshold: float | None = Field(None, description="The lowest rating that counts as a click")
    time: str | None = None
    day_first: bool | None = Field(None, description="For dates such as 01/02/2024")
    order: str | None = Field(None, description="Each row's place among its user's, for a log without times")
    event: str | None = Field(None, description="The type of each row, such as view, cart or purchase")
    weights: dict[str, float] | None = Field(None, description="By event type. Usual types have usual weights")
    weight: str | None = Field(None, description="How much a row counts, such as a quantity. It is never guessed")
    reward: str | None = Field(None, description="How well a row went, such as a watch ratio")
    tags: str | None = Field(None, description="The item's tags")
    text_model: str | None = Field(None, description="A sentence-embedding model for the items' text: a name or folder")
    encoding: str = "utf-8"


def read_user_log(
    path: Path,
    reading: Reading,
    flag: str,
    *,
    user_features: Path | None = None,
    item_features: Path | None = None,
    random_rows: Path | None = None,
) -> tuple[Log, Origin]:
    """Read a log from a file, with optional files of features and of randomly exposed rows.

    `flag` spells a setting as the user gives it, such as --{} or reading.{}.
    """
    with _rows_of(path, reading) as frame:
        found = find_columns(frame.columns, reading.model_dump(include=set(USUAL)), flag)
        frame, counts = _without_empty_ids(frame, found)
        found = _settle_roles(frame, found, reading)
        options = reading.model_dump(include={"day_first", "weights"})
        columns = fitted_to(_columns(found, _threshold(frame, found, reading, flag), **options), frame)
        log = log_from_frame(frame, columns, flag)
        if unused := [name for name in frame.columns if name not in found.values()]:
            counts[f"Columns not used: {', '.join(map(repr, unused[:10]))}"] = len(unused)
        log = log.model_copy(update={"counts": counts | log.counts})
        if "tags" in found and item_features is None:
            tags = frame[[found[ITEM], found["tags"]]].set_axis([ITEM, "tags"], axis=1).explode("tags")
            log = with_features(log, ITEM, tags.drop_duplicates(), ITEM)

    for kind, features in ((USER, user_features), (ITEM, item_features)):
        if features:
            with _rows_of(features, reading) as frame:
                names = {plain(name): name for name in frame.columns}
                wanted = (names[name] for name in (plain(found[kind]), *USUAL[kind], "id") if name in names)
                id_column = next(wanted, frame.columns[0])
                frame = _ids_like(log, _without_empty_ids(frame, {kind: id_column})[0], {kind: id_column})
                log = with_features(log, kind, frame, id_column)

    if reading.text_model:
        log = with_embeddings(log, reading.text_model)
    if random_rows is None:
        return log, Origin(columns=columns)
    with _rows_of(random_rows, reading) as frame:
        given = {role: found.get(role) if found.get(role) in frame.columns else None for role in (USER, ITEM, "label")}
        found_random = find_columns(frame.columns, given, flag)
        frame = _ids_like(log, _without_empty_ids(frame, found_random)[0], found_random)
        threshold = columns.threshold if given["label"] else _threshold(frame, found_random, reading, flag)
        return log, Origin(columns=columns, random_rows=random_rows_of(log, frame, _columns(found_random, threshold)))


def _settle_roles(frame: pd.DataFrame, found: dict[str, str], reading: Reading) -> dict[str, str]:
    """Keep one of time and order, and take a column of events as the label only if it says click or no click."""
    found = dict(found)
    if "time" in found and "order" in found and not (reading.time and reading.order):
        del found["time" if reading.order else "order"]
    if not reading.label and plain(found.get("label")) in USUAL["event"] and "event" not in found:
        is_label = not reading.weights and np.isfinite(values.maybe_numbers(frame[found["label"]], words=True)).all()
        if not (is_label or reading.event == NO_COLUMN):
            found["event"] = found.pop("label")
    if reading.label == NO_COLUMN and not (reading.event or reading.weights):
        found.pop("event", None)
    return found


def _columns(found: Mapping[str, str], threshold: float | None, **others: object) -> Columns:
    return Columns.parse(
        {role: found[role] for role in found if role in Columns.model_fields} | {"threshold": threshold} | others
    )


@contextmanager
def _rows_of(path: Path, reading: Reading) -> Iterator[pd.DataFrame]:
    """Yield the file's rows, numbered from 1 below the header. An error about them gains the file's name."""
    table = read_table(path, reading.encoding)
    try:
        if table.empty:
            raise RecauseError("There are no rows.")
        rows = table.set_axis(table.index + 1) if is_parquet(path) else with_header(table, [reading.user, reading.item])
        if rows.shape[1] < 2:
            raise RecauseError(f"Either it has only one column, or {UNEVEN}")
        yield rows
    except RecauseError as error:
        raise RecauseError(f"{path.name}: {error}") from error


def _without_empty_ids(frame: pd.DataFrame, found: Mapping[str, str]) -> tuple[pd.DataFrame, dict[str, int]]:
    """Drop blank rows, rows with an empty id, and copies of the header, as joined files have.

    Returns the rest, and counts for the user.
    """
    ids = {name: frame[name] for role, name in found.items() if role in (USER, ITEM)}
    is_text = all(column.dtype == "str" for column in ids.values())
    with ThreadPoolExecutor(2) as pool:
        masks = pool.map(
            lambda column: column.isna() | column.str.isspace() if is_text else column.isna(), ids.values()
        )
    empty = dict(zip(ids, masks, strict=True))
    no_data = np.logical_and.reduce(list(empty.values()))
    if is_text:
        no_data |= np.logical_and.reduce(
            [column == name for name, column in ids.items() if not name.isdigit()] or [no_data]
        )
    counts, kept = {"Rows in the file": int((~no_data).sum())}, ~no_data
    for name, is_empty in empty.items():
        if (dropped := is_empty & kept).any():
            counts[f"Rows dropped for an empty {name!r}, the first being row {dropped.idxmax()}"] = int(dropped.sum())
            kept &= ~is_empty.to_numpy(bool)
            if not kept.any():
                raise RecauseError(f"Column {name!r} is empty.")
    return frame if kept.all() else frame[kept], counts


def _ids_like(log: Log, frame: pd.DataFrame, found: Mapping[str, str]) -> pd.DataFrame:
    """Convert the frame's ids to the log's type. One file may be Parquet with whole numbers, and another text."""
    for kind, names in ((USER, log.users), (ITEM, log.items)):
        if kind in found and (frame[found[kind]].dtype == "str") != (names["id"].dtype == "str"):
            ids = frame[found[kind]].astype(str)
            if names["id"].dtype != "str":
                values.require(ids.str.fullmatch(r"-?\d{1,19}"), ids, "a whole number, as the log's ids are")
                ids = pd.to_numeric(ids)
            frame = frame.assign(**{found[kind]: ids})
    return frame


def _threshold(frame: pd.DataFrame, found: Mapping[str, str], reading: Reading, flag: str) -> float | None:
    if reading.threshold is not None or "label" not in found:
        return reading.threshold
    try:
        labels = values.labels(frame[found["label"]])
    except RecauseError as error:
        raise RecauseError(f"{error} To count every row as a click, set {flag.format('label')} to none.") from error
    is_rating = plain(found["label"]) in ("rating", "stars")
    if ((labels == 0) | (labels == 1)).all():
        return None
    usual = next((threshold for top, threshold in _USUAL_THRESHOLDS.items() if labels.max() <= top), None)
    if not (is_rating and usual):
        raise RecauseError(
            f"Column {found['label']!r} runs from {labels.min():g} to {labels.max():g}. "
            f"Set {flag.format('threshold')} to the lowest value that counts as a click."
        )
    return usual
