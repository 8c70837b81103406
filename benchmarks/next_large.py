"""The two-stage recommender on ten million timed rows: `fit` against an 8-point ALS grid, memory, and latency."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import recause
from benchmarks import peers
from benchmarks.measure import alone, show_ratio, timed
from recause.data.timed_world import TimedWorldConfig, generate_timed_world

WORLD = TimedWorldConfig(seed=121, users=500_000, items=50_000, rows=10_000_000, topics=100)


def write_log(path):
    generate_timed_world(WORLD).rows[["user", "item", "time"]].to_parquet(path)


def fit_and_serve(path):
    log = pd.read_parquet(path)
    model, seconds = timed(lambda: recause.fit(log, time="time"))
    print(model, model.check.comparison.round(4).to_string(), sep="\n")
    users, history = iter(model.users.id[::100].tolist()), log.tail(20).assign(user=-1)
    known = timed(lambda: model.recommend([next(users)]), 500)[1]
    new = timed(lambda: model.recommend(history=history), 50)[1]
    print(f"One user's top 10 of {len(model.items):,} items: {1e3 * known:.1f} ms, target about 5")
    print(f"With a history of 20 rows: {1e3 * new:.1f} ms")
    print(
        f"For each of 10,000 users at once: {timed(lambda: model.recommend(model.users.id[:10_000]))[1] / 10:.2f} ms",
        flush=True,
    )
    return seconds


def als_grid(path):
    log = pd.read_parquet(path)
    return sum(timed(partial(peers.fit_als, log, settings))[1] for settings in peers.points(peers.EIGHT_POINTS))


def main():
    with TemporaryDirectory() as folder:
        alone(write_log, path := Path(folder, "log.parquet"))
        seconds, peak = alone(fit_and_serve, path)
        print(f"fit: {seconds:.0f} s, and {peak:.2f} GB with serving. The target is 4 GB", flush=True)
        show_ratio("fit of 10 million timed rows", seconds, "8-point ALS grid", alone(als_grid, path)[0], 1)
