"""Protocols: which rows test a model, and which may choose its settings."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Literal

import numpy as np
import pandas as pd

from recause.data.columns import CLICK, ITEM, USER
from recause.data.log import Log
from recause.errors import RecauseError
from recause.storage import Stored

Protocol = Literal["holdout", "paper", "semi_synthetic"]

FOLDS = 5
_VALIDATION_SHARE = 0.1


class HeldOut(Stored):
    """Each protocol's test rows (user, item, click), and each user's fold.

    Settings are chosen on the log's rows in `validation` if there are any, and else on other folds' test rows.
    """

    rows: dict[str, pd.DataFrame]
    fold: np.ndarray
    validation: np.ndarray | None = None
    counts: dict[str, int]

    def training(self, log: Log) -> Log:
        return log if self.validation is None else log.with_rows(log.rows.drop(self.validation))

    def digest(self, log: Log) -> str:
        """Equal for equal training clicks and held-out rows."""
        arrays = [self.fold, self.training(log).pair_keys(), log.rows[CLICK].to_numpy()]
        arrays += [rows.to_numpy(np.int32) for rows in self.rows.values()]
        return sha256(b"".join([repr(list(self.rows)).encode(), *(own.tobytes() for own in arrays)])).hexdigest()


def user_folds(count: int, rng: np.random.Generator) -> np.ndarray:
    return rng.permutation(count) % FOLDS


def hold_out(log: Log, random_rows: Log, protocols: Sequence[Protocol]) -> HeldOut:
    """Every protocol tests on the random rows, but `holdout` leaves out the pairs that the log also has."""
    rng = np.random.default_rng(0)
    fold = user_folds(len(log.users), rng)
    counts, validation = {"Rows for testing": len(random_rows.rows)}, None
    if "semi_synthetic" in protocols:
        validation = rng.permutation(len(log.rows))[: max(1, round(_VALIDATION_SHARE * len(log.rows)))]
        counts["Clicks that choose settings, and are not trained on"] = len(validation)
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
    return HeldOut(rows=tests, fold=fold, validation=validation, counts=counts)
