"""Taking new rows into a fitted recommender, without a search."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from recause.data.columns import ID, ITEM, TAGS, USER
from recause.data.log import Log, vocabulary
from recause.data.user_log.embeddings import with_embeddings
from recause.data.user_log.features import tidy_features
from recause.data.user_log.frames import Origin, with_features
from recause.data.user_log.ids import index_ids, spelled_like
from recause.data.user_log.roles import OPTIONAL_ROLES, column, ids_in
from recause.errors import RecauseError
from recause.ranking.two_stage import Signals, TwoStage
from recause.serving.recommender import Recommender
from recause.signals import signals
from recause.training.fit import fit_log
from recause.training.two_stage import in_order, past_of


def updated(model: Recommender, rows: pd.DataFrame, features: Mapping[str, pd.DataFrame | None]) -> Recommender:
    """Fit the model and its signals again on the old and the new rows. The settings, ranker and check carry over."""
    if model.log is None:
        raise RecauseError("This model was saved without its log, so it cannot be updated. Fit it again once.")
    log = _with_rows(model, model.log, rows)
    for kind, table in features.items():
        if (table := _merged_features(model, model.log, kind, table)) is not None:
            log = with_features(log, kind, table, ID)
    settings = dict(model.settings)
    log = with_embeddings(log, settings["text_model"]) if "text_model" in settings else log
    two_stage = None
    if model.two_stage:
        earlier = model.two_stage.signals
        past = past_of(log := in_order(log), model.columns.threshold, settings["seed"])
        if (
            earlier.clock.kind == past.events.clock.kind
        ):  # the ranker measures ages in the horizon that it was trained with
            clock = past.events.clock.model_copy(update={"horizon": earlier.clock.horizon})
            past = replace(past, events=replace(past.events, clock=clock))
            refitted = Signals(clock=clock, by_name={name: signals[name].fit(past) for name in earlier.by_name})
            two_stage = TwoStage(signals=refitted, rankers=model.two_stage.rankers)
    newer = fit_log(
        log,
        Origin(columns=model.columns),
        settings.pop("model"),
        settings.pop("seed"),
        settings,
        two_stage,
        is_update=True,
    )
    return newer.model_copy(update={"check": model.check})


def _with_rows(model: Recommender, log: Log, frame: pd.DataFrame) -> Log:
    """Return the log with the frame's new rows, and only the users and items that have a row, sorted as in `fit`."""
    old, given, names, columns = {}, {}, {}, model.columns.within(frame)
    for role in OPTIONAL_ROLES:
        if getattr(columns, role) is None and (name := getattr(model.columns, role)) is not None:
            raise RecauseError(f"There is no column named {name!r}, for the {role}. The columns are {list(frame)}.")
    for kind, table in ((USER, log.users), (ITEM, log.items)):
        ids, present = column(frame, getattr(columns, kind)), log.present(kind)
        row, distinct = index_ids(ids)
        distinct = spelled_like(pd.Index(table[ID]), distinct, kind)
        index, every = index_ids(
            pd.concat([table[ID].take(present), *[distinct.to_series()] * bool(len(row))]).rename(ids.name)
        )
        place = np.zeros(len(table), np.int32)
        place[present] = index[: len(present)]
        old[kind], given[kind], names[kind] = place[log.rows[kind]], index[len(present) :][row], vocabulary(every)
    before, new = log.rows.assign(**old), columns.rows(frame, given[USER], given[ITEM])
    near = before[np.isin(before[USER], new[USER])]
    new = new[~pd.util.hash_pandas_object(new, index=False).isin(pd.util.hash_pandas_object(near, index=False))]
    counts = {
        "Rows before the update": len(before),
        "Rows added": len(new),
        "Rows that it had already": len(frame) - len(new),
    }
    return Log(rows=pd.concat([before, new], ignore_index=True), users=names[USER], items=names[ITEM], counts=counts)


def _merged_features(model: Recommender, log: Log, kind: str, table: pd.DataFrame | None) -> pd.DataFrame | None:
    """Return the log's table of features, in which `table` replaces the rows of each id that it has."""
    earlier = log.features.get(kind)
    if table is None:
        if earlier is None and (log.users if kind == USER else log.items)[TAGS].str.len().any():
            return (log.users if kind == USER else log.items)[[ID, TAGS]]
        return earlier
    given = ids_in(table, getattr(model.columns, kind), kind)
    row, distinct = index_ids(given)
    ids = spelled_like(pd.Index((log.users if kind == USER else log.items)[ID]), distinct, kind)[row]
    table = tidy_features(table.drop(columns=given.name)).assign(**{ID: ids.array})
    return table if earlier is None else pd.concat([earlier[~earlier[ID].isin(ids)], table], ignore_index=True)
