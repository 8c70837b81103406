import pandas as pd

from recause.data.columns import CLICK
from recause.data.log import Log
from recause.data.splits import TooFewRandomRowsError
from recause.data.user_log.frames import Origin
from recause.data.user_log.roles import Columns
from recause.errors import UnsuitedError
from recause.experiments.crossfit import UserMetrics
from recause.experiments.leaderboard import comparisons, leaderboard
from recause.reports.figures.preference import leaderboard_figure
from recause.search.task import Choices
from recause.serving.recommender import Recommender
from recause.training.fit import fit_log

_EXPLAINING = ("recrec-i", "recrec-f", "recrec-informed")


def gather_seeds(*seeds: UserMetrics) -> UserMetrics:
    return UserMetrics.gathered(seeds)


def rank_models(metric: str, *results: UserMetrics, dataset: str) -> tuple[pd.DataFrame, pd.DataFrame, bytes]:
    """Return the leaderboard, the paired comparisons and the leaderboard's figure."""
    board = leaderboard(dataset, results, metric)
    return board, comparisons(dataset, results, metric), leaderboard_figure(board, metric)


def export_best(log: Log, origin: Origin, board: pd.DataFrame, *searches: Choices) -> Recommender:
    """Refit on the whole log the model of `searches` that is highest on the leaderboard."""
    ranking = list(board["model"])
    best = min(searches, key=lambda choices: ranking.index(choices.model))
    try:
        return fit_log(log, origin, best.model, 0, best.settings[best.usual])
    except TooFewRandomRowsError:  # to calibrate on
        return fit_log(log, Origin(columns=origin.columns), best.model, 0, best.settings[best.usual])


def export_demo(log: Log, random_rows: Log, board: pd.DataFrame, *searches: Choices) -> Recommender:
    """Refit the demo world's best model on the whole log, calibrating it on the random rows."""
    return export_best(log, Origin(columns=Columns(label=CLICK), random_rows=random_rows), board, *searches)


def export_explainer(
    best: Recommender, log: Log, origin: Origin, board: pd.DataFrame, *searches: Choices
) -> Recommender:
    """Return a recommender that can find under-exposed items: `best` if it can, or else the best model that can."""
    able = [choices for choices in searches if choices.model in _EXPLAINING]
    if not (best.basis or able):
        raise UnsuitedError(f"Under-exposed items are found by {', '.join(_EXPLAINING)}, and none of those ran.")
    return best if best.basis else export_best(log, origin, board, *able)
