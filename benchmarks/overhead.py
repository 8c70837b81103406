"""What Kedro and MLflow cost on the Coat grid: `kedro run` against the same library calls in a loop.

Both run in one new process, on one thread. OVERHEAD_PARAMS adds to --params, for a smaller grid.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from types import SimpleNamespace

import pandas as pd

from recause.data.sources import sources
from recause.data.sources.files import SourceFiles
from recause.data.splits import hold_out
from recause.experiments.crossfit import UserMetrics, cross_fit
from recause.experiments.leaderboard import comparisons, leaderboard
from recause.experiments.scoring import score_users
from recause.models import models
from recause.search.sobol import choose_settings
from recause.search.task import SearchTask


def loop(parameters_json, result):
    """Nothing is stored, tracked or drawn, but for the leaderboard that shows that the work was the same."""
    given = SimpleNamespace(**json.loads(parameters_json))
    source, metric = sources["coat"], given.search["metric"]
    log, random_rows = source.read_logs(SourceFiles(Path(given.source)), source.config())
    held_out = hold_out(log, random_rows, given.protocol)
    task, results = SearchTask(log, held_out, metric), []
    for name in given.models:
        choices = choose_settings(models[name], task, given.settings[name], given.search["trials"])
        fits = (cross_fit(models[name], task, choices, seed) for seed in range(given.seeds))
        results.append(UserMetrics.gathered([score_users(fit, log, held_out, given.cutoffs) for fit in fits]))
    comparisons("coat", results, metric)
    leaderboard("coat", results, metric).to_csv(result, index=False)


def seconds(*command, cwd=None):
    started = perf_counter()
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    subprocess.run(command, cwd=cwd, env=environment, check=True, stdout=subprocess.DEVNULL)
    return perf_counter() - started


def main():
    # Imported here, so that the loop's process does not pay for Kedro.
    from kedro.framework.cli.utils import _split_params

    from recause import settings
    from recause.workflow.scaffold import create_workspace

    coat = Path(os.environ.get("RECAUSE_TEST_DATA", "no such folder"), "coat").resolve()
    if not coat.is_dir():
        print("Overhead: skipped, as RECAUSE_TEST_DATA has no folder coat")
        return
    given = ",".join(filter(None, [f"source={coat}", os.environ.get("OVERHEAD_PARAMS")]))
    run = [Path(sys.executable).with_name("kedro"), "run", "--env", "coat", "--params", given]
    with TemporaryDirectory() as name:
        folder = Path(name)
        create_workspace(folder)
        loader = settings.CONFIG_LOADER_CLASS(
            str(folder / "conf"), "coat", runtime_params=_split_params(None, None, given), **settings.CONFIG_LOADER_ARGS
        )
        code = "import sys, benchmarks.overhead as overhead; overhead.loop(*sys.argv[1:])"
        plain = seconds(sys.executable, "-c", code, json.dumps(loader["parameters"]), folder / "loop.csv")
        grid = ["--pipelines", "ingest,recrec,baselines,evaluate", "--runner", "SequentialRunner"]
        tracked = seconds(*run, *grid, cwd=folder)
        board = next(folder.glob("data/08_reporting/coat/leaderboard.csv/*/leaderboard.csv"))
        pd.testing.assert_frame_equal(pd.read_csv(board), pd.read_csv(folder / "loop.csv"))
        again = seconds(*run, *grid, cwd=folder)
    print(
        f"Coat grid: loop {plain:.1f} s, kedro run {tracked:.1f} s in a new workspace. "
        f"Overhead {tracked - plain:.1f} s, {tracked / plain - 1:.0%} (target: under 10 s or 20%). Rerun {again:.1f} s"
    )
