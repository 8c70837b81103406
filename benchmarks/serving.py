"""Top 10 for all users against implicit, one user's latency, and the command from start to end."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch
from threadpoolctl import threadpool_limits

import recause
from benchmarks import peers
from benchmarks.logs import MILLION, SMALL, Case
from benchmarks.measure import command, show_ratio, timed
from benchmarks.worlds import Market


def all_users(title, clicks):
    """Both rank by the same factors."""
    model, matrix = recause.fit(clicks), peers.click_matrix(clicks)
    factors, als = model.scorer.preference, peers.fit_als(clicks, {"factors": 2, "iterations": 0})
    als.user_factors, als.item_factors = factors.users.numpy(), factors.items.numpy()
    with threadpool_limits(1, "blas"):
        _, peers_seconds = timed(lambda: als.recommend(np.arange(matrix.shape[0]), matrix, N=10), 3)
    top, seconds = timed(model.recommend, 3)
    scores = factors.rows(torch.arange(500)).numpy() - 1e9 * matrix[:500].toarray()
    same = (top.item.to_numpy()[:5000].reshape(-1, 10) == np.argsort(-scores, axis=1)[:, :10]).all(1).mean()
    show_ratio(
        f"Top 10 for all, {title}", seconds, "implicit", peers_seconds, 2, f"{same:.1%} of 500 lists equal a plain sort"
    )


def with_text_ids(clicks):
    return pd.DataFrame({"user": "u" + clicks.user.astype(str), "item": "sku-" + clicks.item.astype(str)})


def one_user():
    shown = Market(106, 60_000, 50_000, 40, skew=0.5).generate()[0]
    log = with_text_ids(shown)
    for dimension in (16, 64):
        model = recause.fit(log, dimension=dimension, regularization=0.36, popularity_power=0.35, epochs=8)
        users, history = iter(model.users.id), log.head(20).assign(user="new")
        known = timed(lambda model=model, users=users: model.recommend([next(users)]), 500)[1]
        new = timed(lambda model=model, history=history: model.recommend(history=history), 50)[1]
        print(
            f"One user's top 10 of {len(model.items):,} items, dimension {dimension}: "
            f"{1e3 * known:.2f} ms, target 1. Folded in: {1e3 * new:.1f} ms"
        )


def main():
    cases = {title: Case.generated(world).clicks for title, world in {**SMALL, "80,000 x 20,000": MILLION}.items()}
    for title, clicks in cases.items():
        all_users(title, clicks)
    one_user()
    print(f"recause --help: {min(command('recause', '--help')[0] for _ in range(3)):.2f} s, target 0.3")
    for clicks in list(cases.values())[1:]:
        with TemporaryDirectory() as folder:
            with_text_ids(clicks).sample(frac=1, random_state=0).to_csv(Path(folder, "log.csv"), index=False)
            seconds, peak = command("recause", "recommend", Path(folder, "log.csv"), "--out", Path(folder, "top.csv"))
        print(
            f"recause recommend, {len(clicks):,} rows: {seconds:.1f} s, {peak:.2f} GB. The target at a million is 15 s"
        )
