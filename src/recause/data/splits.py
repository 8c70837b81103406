"""Splitting data into the rows that train a model, choose its settings and test it, under each protocol."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from recause.data.columns import CLICK, ITEM, TIME, USER
from recause.data.log import Log
from recause.errors import RecauseError
from recause.storage import Stored

Protocol = Literal["holdout", "paper", "semi_synthetic", "logged", "future"]

FOLDS = 5
LOGGED = ("logged_weighted", "logged")  # `logged` is scored with and without propensity weights
REPEATS = "future_repeats"
FUTURE = ("future", REPEATS)  # `future` is scored without each user's own items and, if the log has repeats, with them
_SHARE = 0.1
_MOST_LOGGED_CLICKS = 30_000
_FEWEST_RANDOM_USERS = 30


class HeldOut(Stored):
    """Each protocol's test rows (user, item, click), and each user's fold.

    Settings are chosen on `validation` if there is one, and else on other folds' test rows. Under `future`, they are
    chosen on the last of the training rows.
    """

    rows: dict[str, pd.DataFrame]
    fold: np.ndarray
    validation: pd.DataFrame | None = None
    withheld: np.ndarray | None = None  # the log's rows that are not trained on
    counts: dict[str, int]

    @property
    def is_future(self) -> bool:
        return any(protocol in FUTURE for protocol in self.rows)

    def training(self, log: Log) -> Log:
        """Return the log without its withheld rows."""
        return log if self.withheld is None else log.with_rows(log.rows.drop(self.withheld))

    def digest(self, log: Log) -> str:
        """Return a hash of the training data and the held-out rows."""
        tables = [self.training(log).rows, *self.rows.values(), log.users.astype(str), log.items.astype(str)]
        arrays = [self.fold, *(pd.util.hash_pandas_object(table).to_numpy() for table in tables)]
        return sha256(b"".join([repr(list(self.rows)).encode(), *(array.tobytes() for array in arrays)])).hexdigest()


class TooFewRandomRowsError(RecauseError):
    pass


class Split(NamedTuple):
    """A log to train on, rows that choose settings, and rows that test."""

    training: Log
    validation: pd.DataFrame
    test: pd.DataFrame

    @property
    def has_clicks(self) -> bool:
        """Whether both the training and the validation rows have a click."""
        return bool(self.training.rows[CLICK].any() and self.validation[CLICK].any())


def split_log(log: Log, shares: tuple[float, float], most_clicks: int, rng: np.random.Generator) -> Split:
    """Hold out each user's latest pairs for testing, and those before them for validation.

    Without times, the order is random. `shares` are those of validation and test, which each get about `most_clicks` at
    most. A user's first pair is always trained on.
    """
    log = log.distinct()
    user, counts = log.rows[USER].to_numpy(), np.bincount(log.rows[USER])
    starts = counts.cumsum() - counts
    lateness = rng.random(len(user), dtype=np.float32)
    if log.has_times:
        order = np.lexsort((lateness, log.rows[TIME].fillna(-np.inf), user))
        place = np.empty(len(user))
        place[order] = np.arange(len(user)) - starts[user]
        lateness = (place + rng.random(len(counts))[user]) / counts[user] * (place > 0)
    else:
        lateness[starts[counts > 0] + rng.integers(counts[counts > 0])] = 0
    if not lateness.any():
        raise RecauseError("No user has two different items, so there are no tastes to learn.")
    # On a large log, fewer users give rows. Thinning each user's share would test only their very last rows.
    clicks = log.rows[CLICK].sum()
    giving = rng.random(len(counts)) < most_clicks / (max(shares) * max(clicks, 1))
    held = np.flatnonzero((lateness > 1 - sum(shares)) & giving[user])
    tested = lateness[held] > 1 - shares[1]
    kept = np.ones(len(user), dtype=bool)
    kept[held] = False
    return Split(log.with_rows(log.rows[kept]), log.rows.iloc[held[~tested]], log.rows.iloc[held[tested]])


def split_random_rows(log: Log, random_rows: Log, rng: np.random.Generator) -> Split:
    """Split the random rows by user: two thirds validate, and the others test. All of the log is trained on."""
    rows = random_rows.distinct().rows
    rows = rows[(rows[USER] < len(log.users)) & (rows[ITEM] < len(log.items))]
    rows = rows[~pd.Index(log.pair_keys(rows)).isin(log.pair_keys())]
    telling = rows.groupby(USER)[CLICK].nunique().eq(2).sum()
    if telling < _FEWEST_RANDOM_USERS:
        raise TooFewRandomRowsError(
            f"Only {telling} of the log's users have both a clicked and an unclicked random row that the log lacks. "
            f"Choosing settings takes {_FEWEST_RANDOM_USERS}, so leave the random rows out."
        )
    tested = (rng.permutation(len(log.users)) % 3 == 0)[rows[USER]]
    return Split(log, rows[~tested], rows[tested])


def user_folds(count: int, rng: np.random.Generator) -> np.ndarray:
    """Assign each of `count` users to a fold at random: [users]."""
    return rng.permutation(count) % FOLDS


def hold_out_logged(log: Log) -> HeldOut:
    """Hold out validation and test clicks from the log itself, for data without random rows."""
    rng = np.random.default_rng(0)
    split = split_log(log, (_SHARE, _SHARE), _MOST_LOGGED_CLICKS, rng)
    validation, test = (rows.loc[rows[CLICK], [USER, ITEM, CLICK]].reset_index(drop=True) for rows in split[1:])
    if min(len(validation), test[USER].nunique()) < FOLDS:
        raise RecauseError(f"The log is too small to compare models on: {len(test)} clicks could be held out.")
    counts = {
        "Clicks that choose settings, and are not trained on": len(validation),
        f"Clicks for testing, {'the latest of each user' if log.has_times else 'drawn at random'}": len(test),
        "Users with such a click, who are scored": test[USER].nunique(),
    }
    withheld = np.flatnonzero(~pd.Series(log.pair_keys()).isin(split.training.pair_keys()))
    fold = user_folds(len(log.users), rng)
    return HeldOut(rows=dict.fromkeys(LOGGED, test), fold=fold, validation=validation, withheld=withheld, counts=counts)


def hold_out(log: Log, random_rows: Log, protocols: Sequence[Protocol]) -> HeldOut:
    """Make each protocol's test set from the random rows. `holdout` leaves out the pairs that the log also has."""
    rng = np.random.default_rng(0)
    fold = user_folds(len(log.users), rng)
    counts, validation, withheld = {"Rows for testing": len(random_rows.rows)}, None, None
    if "semi_synthetic" in protocols:
        withheld = rng.permutation(len(log.rows))[: max(1, round(_SHARE * len(log.rows)))]
        validation = log.rows.loc[withheld, [USER, ITEM, CLICK]].sort_values([USER, ITEM], ignore_index=True)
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
    return HeldOut(rows=tests, fold=fold, validation=validation, withheld=withheld, counts=counts)
