"""Time for one ReCRec-I fit to reach the NDCG@5 of implicit's best ALS, on logs of Yahoo!R3's shape.

Each takes the best of its grid on the rows that score it, so both figures are ceilings; ALS has the larger grid.
Both are timed from arrays of user and item indices to a fitted model.
"""

from functools import partial
from itertools import product
from statistics import median
from timeit import repeat

import numpy as np
import torch
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from recause.data.splits import hold_out
from recause.data.world import WorldConfig, generate_world
from recause.evaluation.ranking import ranking_metrics
from recause.models import models
from recause.models.core.clicks import Clicks

ALS_GRID = {"factors": [8, 16, 32], "regularization": [1, 10, 50, 150], "alpha": [4, 12, 32, 80], "iterations": [15]}
RECREC_GRID = {"dimension": [8, 16, 32], "regularization": [0.1, 0.2, 0.4], "nonclick_ratio": [4, 12, 32]}


def best_of(grid, quality):
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    return max(((quality(point), point) for point in points), key=lambda pair: pair[0])


def seconds(function):
    return median(repeat(function, number=1, repeat=7))


def compare(seed):
    world = generate_world(WorldConfig(seed=seed, users=15_400, items=1000, shown_per_user=28, random_per_user=10))
    test = hold_out(world.log, world.random_rows, ["holdout"]).rows["holdout"]
    clicked = world.log.rows[world.log.rows.click]
    user, item = clicked.user.to_numpy(), clicked.item.to_numpy()

    def ndcg(users, items):
        scores = (np.asarray(users)[test.user] * np.asarray(items)[test.item]).sum(1)
        return ranking_metrics(test.user.to_numpy(), test.click.to_numpy(), scores, [5])[1]["ndcg_at_5"].mean()

    def fit_als(settings):
        als = AlternatingLeastSquares(**settings, random_state=0)
        als.fit(csr_matrix((np.ones(len(user), np.float32), (user, item)), world.log.shape), show_progress=False)
        return als.user_factors, als.item_factors

    def fit_recrec(settings):
        model = models["recrec-i"]
        factors = model.fit(Clicks(user, item, world.log.shape), model.config(**settings), 0).preference
        return factors.users, factors.items

    with threadpool_limits(1, "blas"):  # as implicit's docs advise
        target, best = best_of(ALS_GRID, lambda settings: ndcg(*fit_als(settings)))
        als_seconds = seconds(lambda: fit_als(best))
    print(f"World {seed}: {len(user):,} clicks. ALS {target:.3f} in {als_seconds:.3f} s with {best}")
    _, best = best_of(RECREC_GRID, lambda settings: ndcg(*fit_recrec(settings)))
    epochs = next((count for count in range(1, 41) if ndcg(*fit_recrec(best | {"epochs": count})) >= target), None)
    if epochs is None:
        print("  ReCRec-I does not reach it in 40 epochs")
        return
    for count in (epochs, 40):
        fit = partial(fit_recrec, best | {"epochs": count})
        own, quality = seconds(fit), ndcg(*fit())
        print(f"  ReCRec-I {quality:.3f} after {count} epochs in {own:.3f} s: {own / als_seconds:.2f} of ALS's time")


def main():
    print(f"Target: under 0.5 of ALS's time. Threads: {torch.get_num_threads()}")
    for seed in (101, 102, 103):  # no default was chosen on these
        compare(seed)
