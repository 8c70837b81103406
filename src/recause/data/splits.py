"""Protocols: which rows test a model, and whose rows may choose its settings."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from recause.data.columns import CLICK, ITEM, USER
from recause.data.log import Log
from recause.errors import RecauseError
from recause.storage import Stored

Protocol = Literal["holdout", "paper"]

FOLDS = 5


class HeldOut(Stored):
    """Each protocol's test rows (user, item, click), and each user's fold."""

    rows: dict[str, pd.DataFrame]
    fold: np.ndarray
    counts: dict[str, int]


def hold_out(log: Log, random_rows: Log, protocols: Sequence[Protocol]) -> HeldOut:
    """`paper` tests on all random rows; `holdout` leaves out the pairs that the log also has."""
    fold = np.random.default_rng(0).permutation(len(log.users)) % FOLDS
    counts = {"Random rows": len(random_rows.rows)}
    tests = {}
    for protocol in protocols:
        rows = random_rows.rows
        if protocol == "holdout":
            rows = rows[~pd.Series(random_rows.pair_keys()).isin(log.pair_keys())]
            counts["holdout: rows whose pair is not in the log"] = len(rows)
        rows = rows.groupby([USER, ITEM], as_index=False)[CLICK].max()
        counts[f"{protocol}: distinct pairs"] = len(rows)
        scored = rows.loc[rows[CLICK], USER].unique()
        if len(np.unique(fold[scored])) < 2:
            raise RecauseError(
                f"Under '{protocol}', {len(scored)} users have a clicked random row: too few to choose settings "
                "on some users and score the others."
            )
        tests[protocol] = rows[rows[USER].isin(scored)].reset_index(drop=True)
        counts[f"{protocol}: users with a positive, who are scored"] = len(scored)
        counts[f"{protocol}: test rows of those users"] = len(tests[protocol])
    return HeldOut(rows=tests, fold=fold, counts=counts)
