"""The `future` protocol: train on a log's earlier rows, and test on its last tenth by time."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from recause.data.columns import CLICK, ITEM, TIME, USER
from recause.data.log import Log
from recause.data.splits import FOLDS, FUTURE, REPEATS, HeldOut, user_folds
from recause.errors import RecauseError

_SHARE = 0.1
_LEAST_REPEATS = 0.01  # a smaller share of the clicks is taken as stray duplicates


class NoFutureError(RecauseError):
    """The log's times cannot give a test set."""


class FutureSplit(NamedTuple):
    """A log cut at one moment."""

    earlier: Log
    later: np.ndarray  # the numbers of the other rows
    clicks: dict[str, pd.DataFrame]  # by protocol: the distinct later clicks whose user and item have earlier rows


def split_future(log: Log) -> FutureSplit:
    """Cut off the last tenth of the rows by time. Equal times stay together, and missing ones count as earlier."""
    time = log.rows[TIME].fillna(-np.inf).to_numpy()
    cut = np.quantile(time, 1 - _SHARE, method="lower")
    is_later = time > cut if cut < time.max() else time == cut
    earlier, later = log.with_rows(log.rows[~is_later]), log.rows.loc[is_later, [USER, ITEM, CLICK]]
    known = later[CLICK] & later[USER].isin(earlier.rows[USER]) & later[ITEM].isin(earlier.rows[ITEM])
    clicks = later[known].drop_duplicates().sort_values([USER, ITEM], ignore_index=True)
    keys = pd.Index(log.pair_keys(clicks))
    is_new = np.ones(len(clicks), bool)
    places = keys.get_indexer(earlier.pair_keys())
    is_new[places[places >= 0]] = False
    by_protocol = dict(zip(FUTURE, (clicks[is_new].reset_index(drop=True), clicks), strict=True))
    return FutureSplit(earlier, np.flatnonzero(is_later), by_protocol)


def hold_out_future(log: Log) -> HeldOut:
    """Hold out the log's last tenth. A search makes the same split again, inside the training rows."""
    if not log.has_times:
        raise NoFutureError("The protocol future needs times, and this log has none. Set reading.time, or use logged.")
    outer = split_future(log)
    if not outer.earlier.rows[CLICK].any():
        raise NoFutureError("The protocol future needs clicks before the log's last tenth by time, and there are none.")
    inner = split_future(outer.earlier)
    new, every = (len(inner.clicks[protocol]) for protocol in FUTURE)
    tests = {
        protocol: rows
        for protocol, rows in outer.clicks.items()
        if min(rows[USER].nunique(), inner.clicks[protocol][USER].nunique()) >= FOLDS
        and (protocol != REPEATS or every - new >= _LEAST_REPEATS * every)
    }
    if not tests or not inner.earlier.rows[CLICK].any():
        raise NoFutureError(
            f"The protocol future needs {FOLDS} users who come back and click a known item, both in the log's last "
            "tenth by time and in the stretch before it. This log has fewer."
        )
    counts = {
        "Rows for training, the earliest nine tenths": len(outer.earlier.rows),
        "The latest of those, which choose settings": len(inner.later),
        "Rows for testing, the latest tenth": len(outer.later),
    }
    for protocol, rows in tests.items():
        counts[f"{protocol}: clicked pairs of known users and items"] = len(rows)
        counts[f"{protocol}: users with such a click, who are scored"] = rows[USER].nunique()
    fold = user_folds(len(log.users), np.random.default_rng(0))
    return HeldOut(rows=tests, fold=fold, withheld=outer.later, counts=counts)
