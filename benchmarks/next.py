"""`fit` with its defaults against simple peers on real logs. Each peer is tuned on a split inside the training rows."""

from functools import cache
from statistics import geometric_mean

import numpy as np
import pandas as pd
import torch
from threadpoolctl import threadpool_limits

import recause
from benchmarks import peers
from benchmarks.measure import show_ratio, timed
from benchmarks.real_logs import available_cases, ndcgs, read_items, read_log, split, truth
from recause.data.user_log.frames import log_from_frame
from recause.data.user_log.roles import Columns
from recause.evaluation.intervals import summarise
from recause.models import models
from recause.models.core.clicks import Clicks
from recause.models.core.pairs import Lists
from recause.models.core.recency import decayed
from recause.models.core.scorers import Factors
from recause.models.core.top import best_items

SEEDS = 3
ROLES = {"future": {"time": "time"}, "last": {"order": "time"}, "random": {}}


def grids(case):
    is_timed, is_ordered = case.protocol == "future", case.protocol != "random"
    found = {
        "als": peers.EIGHT_POINTS | {"half_life": [None, 0.1][: 1 + is_timed]},
        "ease": {"regularization": [2, 6, 20, 60, 200]},
        "walk": {"popularity_power": [0.2, 0.4, 0.6], "half_life_items": [None, 1, 4, 16] if is_ordered else [None]},
    }
    if is_timed:
        found["trending"] = {"half_life": [0.003, 0.01, 0.03, 0.1, 0.3]}
    return found | ({"buy-again": {"half_life": [0.03, 0.1, 0.3, 1]}} if case.with_repeats else {})


def fit_peer(name, settings, clicks):
    """Return a table of scores. ALS is implicit's, and the others are our own models of those names."""
    if name != "als":
        return models[name].fit(clicks, models[name].default_config(**settings), 0).preference
    settings = dict(settings)
    matrix = peers.csr_matrix(clicks.lists.matrix(decayed(clicks, settings.pop("half_life"), np.maximum).astype("f4")))
    with threadpool_limits(1, "blas"):
        als = peers.AlternatingLeastSquares(**settings, random_state=0)
        als.fit(matrix, show_progress=False)
    return Factors(users=torch.tensor(als.user_factors), items=torch.tensor(als.item_factors), scale="score")


def score_peer(case, name, points, training, test):
    """Return each user's NDCG for each of a peer's settings."""
    log, pairs = log_from_frame(training, Columns(**ROLES[case.protocol])), truth(training, test, case.with_repeats)
    clicks, users, results = Clicks.from_log(log), pairs.user.unique(), []
    index = torch.tensor(pd.Index(log.users.id).get_indexer(users))
    for settings in points:
        best = best_items(
            fit_peer(name, settings, clicks), index, 10, Lists.empty(log.shape) if case.with_repeats else clicks.lists
        )
        top = {"user": users[best.row], "item": log.items.id.to_numpy()[best.item], "rank": best.place.numpy() + 1}
        results.append(ndcgs(pd.DataFrame(top), pairs))
    return results


def tuned_peers(case, training, test):
    inner, results = split(training, case.protocol, seed=1), {}
    for name, grid in grids(case).items():
        points = peers.points(grid)
        best = points[np.argmax([values.mean() for values in score_peer(case, name, points, *inner)])]
        [results[name]] = score_peer(case, name, [best], training, test)
    return results


@cache
def fitted(log, protocol, with_items, seed):
    """Return our model of a log's training rows, and the seconds that `fit` took."""
    training, options = split(read_log(log), protocol)[0], ROLES[protocol] or {"by": "next"}
    if with_items:
        items = read_items(log)
        options = options | {"item_features": items[items.item.isin(training.item)]}
    return timed(lambda: recause.fit(training, seed=seed, **options))


def our_ndcgs(model, case, pairs):
    return ndcgs(model.recommend(pairs.user.unique(), include_seen=case.with_repeats), pairs)


def main():
    ratios, our_seconds, their_seconds = [], 0, 0
    for case in available_cases():
        training, test = split(read_log(case.log), case.protocol)
        pairs = truth(training, test, case.with_repeats)
        fits = [fitted(case.log, case.protocol, case.with_items, seed) for seed in range(SEEDS)]
        ours, seconds = (
            np.stack([our_ndcgs(model, case, pairs) for model, _ in fits]),
            np.mean([fit[1] for fit in fits]),
        )
        theirs, tuning = timed(lambda case=case, training=training, test=test: tuned_peers(case, training, test))
        best = max(theirs, key=lambda name: theirs[name].mean())
        lead, target = summarise((ours - theirs[best])[None]).iloc[0], case.target or theirs["ease"].mean()
        used = [
            getattr(model.two_stage.rankers, "with_seen" if case.with_repeats else "unseen").name for model, _ in fits
        ]
        verdict = "met" if ours.mean() >= target else "MISSED"
        print(f"{case.title}, {ours.shape[1]:,} users: {ours.mean():.4f}, target {target:.3f}: {verdict}")
        print(f"  By seed {ours.mean(1).round(4)}, with {', '.join(used)}. {seconds:.1f} s; the peers {tuning:.1f} s")
        print(f"  {', '.join(f'{name} {values.mean():.4f}' for name, values in theirs.items())}")
        print(f"  Lead over {best}: {lead['mean']:.4f} [{lead['ci_low']:.4f}, {lead['ci_high']:.4f}]", flush=True)
        ratios += [ours.mean() / theirs[best].mean()] * (case.protocol != "random")
        our_seconds, their_seconds = our_seconds + seconds, their_seconds + tuning
    if ratios:
        print(f"Geometric mean over the best peer, with time or order: {geometric_mean(ratios):.3f}, target 1.35")
        show_ratio("fit over the table", our_seconds, "tuning the peers", their_seconds, 2)
