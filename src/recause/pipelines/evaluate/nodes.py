import pandas as pd

from recause.evaluation.crossfit import SearchConfig, UserMetrics
from recause.evaluation.leaderboard import comparisons, leaderboard
from recause.reports.figures.ranking import leaderboard_figure


def gather_seeds(*seeds: UserMetrics) -> UserMetrics:
    return UserMetrics(model=seeds[0].model, table=pd.concat([own.table for own in seeds], ignore_index=True))


def rank_models(config: SearchConfig, *results: UserMetrics, dataset: str) -> tuple[pd.DataFrame, pd.DataFrame, bytes]:
    board = leaderboard(dataset, results, config.metric)
    return board, comparisons(dataset, results, config.metric), leaderboard_figure(board, config.metric)
