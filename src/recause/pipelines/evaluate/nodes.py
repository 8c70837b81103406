import pandas as pd

from recause.data.columns import CLICK, TIME
from recause.data.log import Log
from recause.data.splits import TooFewRandomRowsError
from recause.data.user_log.frames import Origin
from recause.data.user_log.roles import Columns
from recause.errors import UnsuitedError
from recause.evaluation.protocols import ranked_by
from recause.experiments.crossfit import UserMetrics
from recause.experiments.leaderboard import comparisons, leaderboard
from recause.ranking.two_stage import Rankers
from recause.reports.figures.preference import leaderboard_figure
from recause.search.task import Choices
from recause.serving.recommender import Recommender
from recause.training.fit import AUTO, fit_log

_EXPLAINING = ("recrec-i", "recrec-f", "recrec-informed")

# Stands for a model that ran: its search, or for `auto`, which has none, its ranker.
Fitted = Choices | Rankers


def gather_seeds(*seeds: UserMetrics) -> UserMetrics:
    return UserMetrics.gathered(seeds)


def rank_models(metric: str, *results: UserMetrics, dataset: str) -> tuple[pd.DataFrame, pd.DataFrame, bytes]:
    """Return the leaderboard, the paired comparisons and the leaderboard's figure."""
    board = leaderboard(dataset, results, metric)
    return board, comparisons(dataset, results, metric), leaderboard_figure(board, metric)


def export_best(log: Log, origin: Origin, board: pd.DataFrame, *fitted: Fitted) -> Recommender:
    """Refit on the whole log the model that is highest on the leaderboard, to answer the question that it won on."""
    ranking = list(board["model"])
    best = min(fitted, key=lambda model: ranking.index(_name(model)))
    if isinstance(best, Choices):
        given = best.settings[best.usual] | {"by": ranked_by(board["protocol"].iloc[0])}
    else:
        given = {"by": "next"}
    try:
        return fit_log(log, origin, _name(best), 0, given)
    except TooFewRandomRowsError:  # to calibrate on
        return fit_log(log, Origin(columns=origin.columns), _name(best), 0, given)


def export_demo(log: Log, random_rows: Log, board: pd.DataFrame, *fitted: Fitted) -> Recommender:
    """Refit the demo world's best model on the whole log, calibrating it on the random rows."""
    return export_best(log, Origin(columns=Columns(label=CLICK), random_rows=random_rows), board, *fitted)


def export_timed(log: Log, board: pd.DataFrame, *fitted: Fitted) -> Recommender:
    """Refit the best model of a data set with times on the whole log."""
    return export_best(log, Origin(columns=Columns(time=TIME)), board, *fitted)


def export_explainer(best: Recommender, log: Log, origin: Origin, board: pd.DataFrame, *fitted: Fitted) -> Recommender:
    """Return a recommender that can find under-exposed items: `best` if it can, or else the best ReCRec model."""
    if best.basis:
        return best
    able = [model for model in fitted if _name(model) in _EXPLAINING]
    if not (able := able or [model for model in fitted if _name(model) == AUTO.name]):  # which takes longer to fit
        raise UnsuitedError(f"Under-exposed items are found by {', '.join(_EXPLAINING)}, and none of those ran.")
    return export_best(log, origin, board, *able)


def _name(model: Fitted) -> str:
    return model.model if isinstance(model, Choices) else AUTO.name
