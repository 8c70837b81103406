"""Whole `kedro run`s in a new workspace: seconds and peak memory, on the demo world and at full published sizes.

Coat is included if RECAUSE_TEST_DATA has it. The others are generated logs in the publishers' formats.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from tests.workspaces import Workspace

PREFERENCE = ["--pipelines", "ingest,recrec,baselines,evaluate"]


def time_run(title, *arguments):
    with TemporaryDirectory() as folder:
        workspace = Workspace.create(Path(folder))
        (workspace.path / "conf/local/parameters.yml").unlink()  # the tests' small settings
        started = perf_counter()
        process = workspace.start("kedro", "run", *arguments)
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.SubprocessError(output)
    print(f"{title}: {perf_counter() - started:.0f} s, {usage.ru_maxrss / 2**20:.2f} GB", flush=True)


def time_generated(title, name, *arguments, parameters=""):
    with TemporaryDirectory() as folder:
        # In its own process, because a child's peak memory starts from its parent's.
        code = f"import pathlib, benchmarks.full_size as logs; logs.{name}(pathlib.Path({folder!r}))"
        subprocess.run([sys.executable, "-c", code], check=True)
        source = next(Path(folder).glob("*.tar.gz"), folder)
        time_run(title, "--env", name, *arguments, "--params", f"source={source}{parameters}")


def main():
    time_run("Demo world, all pipelines (target 60 s)")
    coat = Path(os.environ.get("RECAUSE_TEST_DATA", "no such folder"), "coat").resolve()
    if coat.is_dir():
        time_run("Coat, all models (target 180 s)", "--env", "coat", *PREFERENCE, "--params", f"source={coat}")
    both, users = ",models=recrec-i+recrec-f", ["--pipelines", "ingest,user_model"]
    time_generated("KuaiRand-Pure's size, both ReCRecs (target 120 s, 2 GB)", "kuairand", *PREFERENCE, parameters=both)
    time_generated("Yahoo!R3's size, all models", "yahoo")
    time_generated("KuaiRec's size, ingestion and all 21 user models (target 600 s, 6 GB)", "kuairec", *users)
