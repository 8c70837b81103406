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

from recause.data.columns import ID, ITEM, USER
from recause.data.log import Log
from recause.data.user_log import values
from recause.data.user_log.embeddings import with_embeddings
from recause.data.user_log.files import Dialect, Rows, read_rows, reading_file
from recause.data.user_log.finding import find_columns, id_column
from recause.data.user_log.frames import Origin, fitted_to, log_from_frame, random_rows_of, with_features
from recause.data.user_log.names import NO_COLUMN, USUAL, plain
from recause.data.user_log.ratings import Scale, scale_of
from recause.data.user_log.roles import Columns, column
from recause.errors import RecauseError


class Reading(Dialect):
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
    with _rows_of(path, reading, flag, reading) as (frame, counts):
        found = find_columns(frame, reading.model_dump(include=set(USUAL)), flag)
        frame = _without_empty_ids(frame, found, counts)
        found = _settle_roles(frame, found, reading)
        frame, scale = _with_usable_labels(frame, found, reading.threshold, counts, flag)
        options = reading.model_dump(include={"day_first", "weights"})
        columns = fitted_to(_columns(found, scale, **options), frame)
        log = log_from_frame(frame, columns, flag)
        if unused := [name for name in frame.columns if name not in found.values()]:
            counts[f"Columns not used: {', '.join(map(repr, unused[:10]))}"] = len(unused)
        log = log.model_copy(update={"counts": counts | log.counts})
        if "tags" in found and item_features is None:
            tags = frame[[found[ITEM], found["tags"]]].set_axis([ITEM, "tags"], axis=1).explode("tags")
            log = with_features(log, ITEM, tags.drop_duplicates(), ITEM)

    others = Dialect(encoding=reading.encoding, quotes=reading.quotes)
    for kind, features in ((USER, user_features), (ITEM, item_features)):
        if features:
            with _rows_of(features, reading, flag, others) as (frame, counts):
                known = pd.Index((log.users if kind == USER else log.items)[ID])
                name = [*id_column(frame, kind, found[kind], known), frame.columns[0]][0]
                frame = _without_empty_ids(frame, {kind: name}, counts)
                log = _with_counts(with_features(log, kind, frame, name), features, counts)

    if reading.text_model:
        log = with_embeddings(log, reading.text_model)
    if random_rows is None:
        return log, Origin(columns=columns)
    with _rows_of(random_rows, reading, flag, others) as (frame, counts):
        given = {role: found.get(role) if found.get(role) in frame.columns else None for role in (USER, ITEM, "label")}
        found = find_columns(frame, given, flag)
        frame = _without_empty_ids(frame, found, counts)
        threshold = columns.threshold if given["label"] else reading.threshold
        frame, scale = _with_usable_labels(frame, found, threshold, counts, flag)
        random = random_rows_of(log, frame, _columns(found, scale))
        if strangers := len(frame) - len(random.rows):
            counts["Rows dropped for a user or an item that the log lacks"] = strangers
        return _with_counts(log, random_rows, counts), Origin(columns=columns, random_rows=random)


def _with_counts(log: Log, path: Path, counts: Mapping[str, int]) -> Log:
    """Add the counts of another file to the log's."""
    return log.model_copy(update={"counts": log.counts | {f"{path.name}: {key}": counts[key] for key in counts}})


def _settle_roles(frame: pd.DataFrame, found: dict[str, str], reading: Reading) -> dict[str, str]:
    """Keep one of time and order, and take a column of events as the label only if it says click or no click."""
    found = dict(found)
    if "time" in found and "order" in found and not (reading.time and reading.order):
        del found["time" if reading.order else "order"]
    if not reading.label and plain(found.get("label")) in USUAL["event"] and "event" not in found:
        is_label = (
            not reading.weights and np.isfinite(values.maybe_numbers(frame[found["label"]].dropna(), words=True)).all()
        )
        if not (is_label or reading.event == NO_COLUMN):
            found["event"] = found.pop("label")
    if reading.label == NO_COLUMN and not (reading.event or reading.weights):
        found.pop("event", None)
    return found


def _columns(found: Mapping[str, str], scale: Scale, **others: object) -> Columns:
    roles = {role: found[role] for role in found if role in Columns.model_fields}
    return Columns.parse(roles | {"threshold": scale.threshold, "unrated": scale.unrated} | others)


@contextmanager
def _rows_of(path: Path, reading: Reading, flag: str, dialect: Dialect) -> Iterator[Rows]:
    """Yield the file's rows. An error about them gains the file's name."""
    with reading_file(path):
        rows = read_rows(path, dialect, flag, [reading.user, reading.item])
        if rows.frame.shape[1] < 2:
            raise RecauseError(f"It has only one column. If it should have more, set {flag.format('separator')}.")
        yield rows


def _dropped(frame: pd.DataFrame, rows: np.ndarray, reason: str, counts: dict[str, int]) -> pd.DataFrame:
    """Drop some rows, and add them to `counts` with the reason and the first one's number."""
    if not rows.any():
        return frame
    counts[f"Rows dropped for {reason}, the first being row {frame.index[rows.argmax()]}"] = int(rows.sum())
    return frame[~rows]


def _without_empty_ids(frame: pd.DataFrame, found: Mapping[str, str], counts: dict[str, int]) -> pd.DataFrame:
    """Drop and count blank rows, rows with an empty id, and copies of the header, as joined files have."""
    names = [name for role, name in found.items() if role in (USER, ITEM)]

    def is_empty(name: str) -> np.ndarray:
        ids = column(frame, name)
        return (ids.isna() | ids.str.isspace() if ids.dtype == "str" else ids.isna()).to_numpy(bool)

    with ThreadPoolExecutor(2) as pool:
        empty = dict(zip(names, pool.map(is_empty, names), strict=True))
    blank = np.logical_and.reduce(list(empty.values()))
    blank[blank] = frame[blank].astype(str).fillna("").map(str.strip).eq("").all(axis=1)
    headers = _header_copies(frame, names)
    for reason, rows in (("Blank rows", blank), ("Copies of the header", headers)):
        if rows.any():
            counts[reason] = int(rows.sum())
    kept = ~(blank | headers)
    counts["Rows in the file"] = int(kept.sum())
    frame = frame if kept.all() else frame[kept]
    for name in names:
        before, frame = len(frame), _dropped(frame, empty[name][kept], f"an empty {name!r}", counts)
        if before and frame.empty:
            raise RecauseError(f"Column {name!r} is empty.")
        kept &= ~empty[name]
    return frame


def _header_copies(frame: pd.DataFrame, names: list[str]) -> np.ndarray:
    """Return which rows repeat the header. One that has the columns in another order is refused."""
    copies = np.zeros(len(frame), dtype=bool)
    if any(frame[name].dtype != "str" or name.isdigit() for name in names):
        return copies
    spellings = {spell(name) for name in frame.columns for spell in (str, str.lower, str.upper, " {}".format)}
    places = np.flatnonzero(frame[names[-1]].isin(spellings | {f"\ufeff{name}" for name in spellings}))
    suspects = frame[names].iloc[places].map(plain)
    is_header = suspects.isin([plain(name) for name in frame.columns]).all(axis=1)
    is_copy = suspects.eq([plain(name) for name in names]).all(axis=1)
    if len(names) > 1 and (moved := is_header & ~is_copy & (suspects.nunique(axis=1) > 1)).any():
        raise RecauseError(f"Row {moved.idxmax()} is a header with the columns in another order.")
    copies[places] = is_copy
    return copies


def _with_usable_labels(
    frame: pd.DataFrame, found: Mapping[str, str], threshold: float | None, counts: dict[str, int], flag: str
) -> tuple[pd.DataFrame, Scale]:
    """Return the label's scale, and drop and count the rows whose label is empty or off that scale."""
    scale = Scale(-np.inf, np.inf, threshold)
    if (name := found.get("label")) is None or frame.empty:
        return frame, scale
    frame = _dropped(frame, values.is_missing(frame[name]), f"an empty {name!r}", counts)
    if frame.empty:
        raise RecauseError(
            f"Column {name!r} is empty. To count every row as a click, set {flag.format('label')} to none."
        )
    if threshold is None and (scale := scale_of(frame[name], flag)).threshold is not None:
        labels = values.labels(frame[name])
        off = (labels < scale.low) | (labels > scale.high)
        frame = _dropped(frame, off, f"a {name!r} off its scale, which ends at {scale.high:g}", counts)
    return frame, scale
