"""The nodes of `auto`, the two-stage recommender. They see only the training rows."""

from collections.abc import Sequence

import numpy as np

from recause.data.log import Log
from recause.data.splits import REPEATS, HeldOut
from recause.data.user_log.frames import Origin
from recause.errors import UnsuitedError
from recause.experiments.crossfit import UserMetrics
from recause.experiments.scoring import score_future_lists
from recause.models.core.top import Best
from recause.ranking.two_stage import Rankers, Signals, TwoStage
from recause.search.task import require_times
from recause.signals.core.events import Events
from recause.signals.core.signal import Past
from recause.training.fit import AUTO
from recause.training.two_stage import fit_rankers, in_order, past_of


def fit_signals(log: Log, held_out: HeldOut, origin: Origin | None = None, *, seed: int) -> Signals:
    """Fit each signal that the log can feed."""
    require_times(log)
    if not held_out.is_future:
        raise UnsuitedError("It ranks what users take next, which only the protocol future tests.")
    return Signals.fit(_past(log, held_out, origin, seed))


def fit_ranker(signals: Signals, log: Log, held_out: HeldOut, origin: Origin | None = None, *, seed: int) -> Rankers:
    """Train the ranker on the latest training rows, and check it there against simpler rivals."""
    return fit_rankers(signals, _past(log, held_out, origin, seed))


def score_two_stage(
    signals: Signals,
    rankers: Rankers,
    cutoffs: Sequence[int],
    log: Log,
    held_out: HeldOut,
    origin: Origin | None = None,
    *,
    seed: int,
) -> UserMetrics:
    """Compute each user's metrics from the ranker's lists."""
    training, model = in_order(held_out.training(log)), TwoStage(signals=signals, rankers=rankers)
    events = Events.of(training.rows, training.shape, signals.clock, _threshold(origin))

    def best(protocol: str, users: np.ndarray, k: int, barred: np.ndarray) -> Best:
        return model.best(events.of_users(users), k, protocol == REPEATS, lambda _: barred)[0]

    return score_future_lists(AUTO.name, seed, best, log, held_out, cutoffs)


def _past(log: Log, held_out: HeldOut, origin: Origin | None, seed: int) -> Past:
    return past_of(in_order(held_out.training(log)), _threshold(origin), seed)


def _threshold(origin: Origin | None) -> float | None:
    return origin.columns.threshold if origin else None
