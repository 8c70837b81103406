"""implicit's ALS, on one BLAS thread as its docs advise."""

from itertools import product
from typing import NamedTuple

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from benchmarks.measure import timed
from recause.data.splits import FOLDS, user_folds

WIDE = {"factors": [8, 12, 16, 32], "regularization": [1, 10, 50, 150, 400], "alpha": [2, 6, 16, 40, 100]}
EIGHT_POINTS = {"factors": [16, 32], "regularization": [10, 150], "alpha": [8, 48]}


def points(grid):
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def click_matrix(clicks):
    return csr_matrix((np.ones(len(clicks), np.float32), (clicks.user.to_numpy(), clicks.item.to_numpy())))


def fit_als(clicks, settings):
    with threadpool_limits(1, "blas"):
        als = AlternatingLeastSquares(**settings, random_state=0)
        als.fit(click_matrix(clicks), show_progress=False)
    return als


class Fitted(NamedTuple):
    ndcgs: np.ndarray  # by user
    seconds: float
    settings: dict


def als_grid(case, grid):
    results, clicks = [], case.clicks
    for settings in points(grid):
        als, seconds = timed(lambda point=settings: fit_als(clicks, point))
        scores = (als.user_factors[case.test.user] * als.item_factors[case.test.item]).sum(1)
        results.append(Fitted(case.ndcgs(scores), seconds, settings))
    return results


def best(results):
    """Its NDCG@5, seconds and settings. Picking on the test rows favours ALS."""
    found = max(results, key=lambda result: result.ndcgs.mean())
    return found.ndcgs.mean(), found.seconds, found.settings


def cross_fitted(results, seed):
    """Each user's NDCG@5 with the point that is best for the other folds, as our own pipelines choose."""
    table = np.stack([result.ndcgs for result in results])
    fold = user_folds(table.shape[1], np.random.default_rng(seed))
    chosen = np.array([table[:, fold != tested].mean(1).argmax() for tested in range(FOLDS)])
    return table[chosen[fold], np.arange(len(fold))]
