import pandas as pd

from recause.evaluation.crossfit import UserMetrics
from recause.evaluation.leaderboard import comparisons, leaderboard
from recause.reports.figures.ranking import leaderboard_figure


def gather_seeds(*seeds: UserMetrics) -> UserMetrics:
    return UserMetrics.gathered(seeds)


def rank_models(metric: str, *results: UserMetrics, dataset: str) -> tuple[pd.DataFrame, pd.DataFrame, bytes]:
    board = leaderboard(dataset, results, metric)
    return board, comparisons(dataset, results, metric), leaderboard_figure(board, metric)
