"""Further rows that come with a request, joined to those that the model was fitted on."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

from recause.data.columns import CLICK, ITEM, USER
from recause.data.user_log.ids import look_up
from recause.data.user_log.roles import Columns, column
from recause.models.core.pairs import Lists, Pairs
from recause.signals.core.events import Events


class History(NamedTuple):
    """`rows` are in a log's schema, but their user is a place among the users asked for."""

    rows: pd.DataFrame
    columns: Columns  # those that the rows came with

    @classmethod
    def read(cls, frame: pd.DataFrame, columns: Columns, asked: pd.Index, items: pd.Index) -> History:
        """Rows of other users, or of items that the model does not know, are dropped."""
        columns = columns.within(frame)
        places, distinct = asked.factorize()  # a user may be asked for twice
        ids = column(frame, columns.user)
        user = np.full(len(frame), -1)
        user[ids.notna()] = look_up(distinct, ids.dropna(), USER)
        rows = columns.rows(frame, user, look_up(items, column(frame, columns.item), ITEM))
        rows = rows[(rows[ITEM] >= 0) & (rows[USER] >= 0)]
        by_user = Pairs(rows[USER].to_numpy(), np.arange(len(rows)), (len(distinct), max(1, len(rows)))).lists
        place, row = (part.numpy(force=True) for part in by_user.of(torch.as_tensor(places)))
        return cls(rows.take(row).assign(**{USER: place.astype(np.int32)}), columns)

    def joined_events(self, logged: Events) -> Events:
        """Return the asked users' `logged` rows with those of these that are new.

        Rows that come without times are new only if their pair is, and follow the log in the order given.
        """
        clock = logged.clock
        given = Events.of(self.rows, logged.shape, clock, self.columns.threshold)
        is_timed = clock.kind != "none" and getattr(self.columns, clock.kind) is not None
        if clock.kind != "none" and not is_timed:
            start = max(clock.now, logged.time.max(initial=0))
            step = max(1e-6 * clock.horizon, 1e-12 * start)
            given = replace(given, time=start + step * np.arange(1, len(given) + 1))

        def facts(events: Events) -> list[tuple[float, ...]]:
            weight = events.weight if self.columns.event is not None else events.weight > 0
            parts = (events.user, events.item, weight, *[events.time] * is_timed)
            return list(zip(*(part.tolist() for part in parts), strict=True))

        known = set(facts(logged[np.isin(logged.pair_keys, given.pair_keys)]))
        given = given[np.array([fact not in known for fact in facts(given)], dtype=bool)]
        both: dict[str, Any] = {
            name: np.append(getattr(logged, name), getattr(given, name)) for name in ("user", "item", "time", "weight")
        }
        return replace(logged, **both).sorted()


def joined_lists(
    logged: Lists, index: np.ndarray, places: np.ndarray, given: History | None, only_clicks: bool
) -> Lists:
    """Return the items of the users at these `places` among those asked for, from `logged` and from `given`.

    Args:
        index: Each asked user's index in `logged`, or -1.
    """
    known = np.flatnonzero(index[places] >= 0)
    row, item = (part.numpy(force=True) for part in logged.of(torch.as_tensor(index[places[known]])))
    user = known[row]
    if given:
        rows = given.rows[given.rows[CLICK]] if only_clicks else given.rows
        user, item = np.append(user, np.searchsorted(places, rows[USER])), np.append(item, rows[ITEM])
    return Pairs(user, item, (len(places), logged.n_items)).lists
