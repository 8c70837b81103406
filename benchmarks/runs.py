"""Whole `kedro run`s in a new workspace: seconds, peak memory, and the nodes that take longest.

Coat is included if RECAUSE_TEST_DATA has it. The others are generated logs in the publishers' formats.
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks import full_size
from benchmarks.measure import alone, command
from recause.workflow.scaffold import create_workspace

PREFERENCE = ["--pipelines", "ingest,recrec,baselines,evaluate"]


def time_run(title, *arguments, again=False):
    with TemporaryDirectory() as folder:
        create_workspace(Path(folder))
        seconds, peak = command("kedro", "run", *arguments, cwd=folder)
        nodes = pd.read_csv(next(Path(folder).glob("data/mlflow/**/nodes.csv")))
        print(f"{title}: {seconds:.0f} s, {peak:.2f} GB")
        steps = nodes["node"].str.replace(r"_seed_\d+|_\d+_part_\d+|-\d+$", "", regex=True)
        totals = nodes.groupby(steps)["seconds"].sum()
        longest = ", ".join(f"{name} {total:.0f}" for name, total in totals.nlargest(7).items())
        print(f"  Seconds in nodes, over all seeds and parts: {totals.sum():.0f}. Longest: {longest}", flush=True)
        if again:
            print(f"  Again, with nothing changed: {command('kedro', 'run', *arguments, cwd=folder)[0]:.0f} s")


def time_generated(title, name, *arguments, parameters=""):
    with TemporaryDirectory() as folder:
        alone(getattr(full_size, name), Path(folder))
        source = next((path for pattern in ("*.tar.gz", "log.csv") for path in Path(folder).glob(pattern)), folder)
        time_run(title, "--env", name, *arguments, "--params", f"source={source}{parameters}")


def main():
    time_run("Demo world, all pipelines (target 60 s)", again=True)
    time_run(
        "Demo world, with the studies", "--pipelines", "ingest,recrec,baselines,evaluate,user_model,planning,studies"
    )
    time_run("Demo world, tune", "--pipelines", "ingest,tune")
    coat = Path(os.environ.get("RECAUSE_TEST_DATA", "no such folder"), "coat").resolve()
    if coat.is_dir():
        time_run("Coat, all models (target 180 s)", "--env", "coat", *PREFERENCE, "--params", f"source={coat}")
    both, users = ",models=recrec-i+recrec-f", ["--pipelines", "ingest,user_model"]
    time_generated("KuaiRand-Pure's size, both ReCRecs (target 120 s, 2 GB)", "kuairand", *PREFERENCE, parameters=both)
    time_generated("Yahoo!R3's size, all models", "yahoo")
    time_generated("KuaiRand-Pure's size, all models, one seed", "kuairand", parameters=",seeds=1")
    one = ",seeds=1,policies=cirs"
    time_generated(
        "KuaiRec's size, ingestion and the user model (target 600 s, 6 GB)", "kuairec", *users, parameters=one
    )
    time_generated("A user's own 3 million clicks", "log", parameters=",seeds=1,models=recrec-i+popularity")
