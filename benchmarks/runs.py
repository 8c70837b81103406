"""Whole `kedro run`s in a new workspace: seconds and peak memory, on the demo world and at full published sizes.

Coat is included if RECAUSE_TEST_DATA has it. The others are generated logs in the publishers' formats.
"""

import os
import shutil
import subprocess
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

from tests.publishers import write_kuairand
from tests.workspaces import Workspace

PREFERENCE = ["--pipelines", "ingest,recrec,baselines,evaluate"]


def generate(folder):
    from recause.data.world import WorldConfig, generate_world

    world = generate_world(WorldConfig(seed=104, users=27_285, items=7583, shown_per_user=52.7, random_per_user=44))
    logged, random = world.log.rows, world.random_rows.rows
    parts = [logged[::2], logged[1::2], random]
    tables = [{"user_id": rows.user, "video_id": rows.item, "is_click": rows.click.astype(int)} for rows in parts]
    shutil.make_archive(folder / "KuaiRand-Pure", "gztar", write_kuairand(folder / "kuairand", tables, 7583))

    world = generate_world(WorldConfig(seed=105, users=15_400, items=1000, shown_per_user=20.2, random_per_user=10))
    for part, rows in (("train", world.log.rows), ("test", world.random_rows.rows[:54_000])):
        ratings = np.column_stack([rows.user + 1, rows.item + 1, 1 + 4 * rows.click])
        np.savetxt(folder / f"ydata-ymusic-rating-study-v1_0-{part}.txt", ratings, "%d", "\t")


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


def main():
    time_run("Demo world, all pipelines (target 60 s)")
    coat = Path(os.environ.get("RECAUSE_TEST_DATA", "no such folder"), "coat").resolve()
    if coat.is_dir():
        time_run("Coat, all models (target 180 s)", "--env", "coat", *PREFERENCE, "--params", f"source={coat}")
    with TemporaryDirectory() as folder:
        # In its own process, because a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(generate, Path(folder)).result()
        both = "models=recrec-i+recrec-f"
        kuairand = ["--env", "kuairand", "--params", f"source={folder}/KuaiRand-Pure.tar.gz,{both}"]
        time_run("KuaiRand-Pure's size, both ReCRec models (target 120 s, 2 GB)", *kuairand)
        time_run("Yahoo!R3's size, all models", "--env", "yahoo", "--params", f"source={folder}")
