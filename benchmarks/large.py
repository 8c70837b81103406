"""The same as `als` at 10 million clicks, and how time and memory grow up to 100 million."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import recause
from benchmarks import als, peers
from benchmarks.logs import MILLION, TEN_MILLION, Case
from benchmarks.measure import alone, timed
from benchmarks.worlds import Market

# With the eight points, as many as can be afforded at this size.
_MORE_POINTS = {"factors": [12, 16], "regularization": [100], "alpha": [128, 400]}
_HUNDRED_MILLION = Market(105, 5_000_000, 100_000, 54)


def fit_saved(path, settings):
    clicks = pd.read_parquet(path)
    return timed(lambda: recause.fit(clicks, **settings) if "model" in settings else peers.fit_als(clicks, settings))[1]


def write_clicks(world, path):
    shown = world.generate()[0]
    shown.loc[shown.click, ["user", "item"]].to_parquet(path, index=False)
    return int(shown.click.sum())


def growth(settings):
    for world in (MILLION, TEN_MILLION, _HUNDRED_MILLION):
        with TemporaryDirectory() as folder:
            path = Path(folder, "clicks.parquet")
            count, _ = alone(write_clicks, world, path)
            seconds, peak = alone(fit_saved, path, settings)
            print(f"One fit of {count:,} clicks: {seconds:.3g} s, {peak:.2f} GB", flush=True)
            if world is TEN_MILLION:
                peak = alone(fit_saved, path, {"factors": settings["dimension"]})[1]
                print(f"  The target is 3 GB. ALS with as many factors takes {peak:.2f} GB")


def main():
    targets = {"recrec-i": 4, "recrec-f": 2}
    growth(
        als.compare(
            "second generator, 500,000 x 50,000", Case.generated(TEN_MILLION), _MORE_POINTS, targets, 1
        ).settings
    )
