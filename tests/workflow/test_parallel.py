"""Local workers, a Dask cluster and an S3 server. Every server is the test's own, on loopback."""

import os
import signal
import time
from contextlib import ExitStack

import pandas as pd
import psutil
import pytest
import torch
from kedro.io import DatasetError, Version

from recause.errors import RecauseError
from recause.workflow.datasets import TableDataset
from recause.workflow.jobs import _threads
from recause.workflow.versions import require_reachable
from recause.workflow.workers import _pool

from workspaces import free_port, is_listening, wait_until

ENDLESS = ["run", "--pipelines", "planning", "--params", "ppo.rounds=1000000,execution.workers=2"]


def assert_same_run(workspace, finished):
    for name in ("leaderboard", "comparisons", "planning"):
        assert workspace.table(name).equals(finished.table(name))
    ours, theirs = workspace.manifests(), finished.manifests()
    assert ours.keys() == theirs.keys()
    for entry, manifest in ours.items():
        assert (manifest["lineage"], manifest["read"].keys()) == (
            theirs[entry]["lineage"],
            theirs[entry]["read"].keys(),
        )
    assert workspace.tracked() == finished.tracked()


def wait_for_training(workspace, process):
    def training():
        assert process.poll() is None, process.stdout.read()
        run = workspace.last_runs()[1].get("cirs seed 1")
        return run and run.info.status == "RUNNING"

    wait_until(training)


def test_local_workers_give_a_sequential_runs_results(finished, empty):
    output = empty.run("--runner", "ParallelRunner", "--runner-params", "max_workers=2")
    assert empty.last_runs()[0].data.params["execution.workers"] == "2"
    assert "Warning" not in output
    assert_same_run(empty, finished)


def test_a_worker_that_grows_with_the_data_is_not_restarted():
    def grow():
        vars(os).setdefault("held", []).append(b"x" * 200_000_000)
        time.sleep(1.05)  # loky looks once a second
        return os.getpid()

    with _pool(1) as pool:
        assert len({pool.executor.submit(grow).result() for _ in range(3)}) == 1


def test_naming_the_sequential_runner_overrules_the_conf(workspace):
    workspace.run("--pipelines", "ingest", "--runner", "SequentialRunner", "--params", "execution.workers=2")
    assert workspace.last_runs()[0].data.params["execution.workers"] == "1"


def test_a_job_sums_alike_whatever_threads_its_process_has():
    values, sums = torch.rand(3_000_000, generator=torch.Generator().manual_seed(0)), set()
    for count in (1, 3, 7):
        with _threads(count), _threads(1):
            sums.add(values.sum().item())
            assert torch.get_num_threads() == 1
    assert len(sums) == 1


@pytest.mark.parametrize("victim", ["terminal", "parent", "worker"])
def test_no_worker_outlives_its_run(workspace, victim):
    with workspace.running("kedro", *ENDLESS) as process:
        wait_for_training(workspace, process)
        workers = [
            child for child in psutil.Process(process.pid).children() if "LokyProcess" in " ".join(child.cmdline())
        ]
        assert len(workers) == 2
        if victim == "terminal":
            os.killpg(process.pid, signal.SIGINT)
        else:
            os.kill(process.pid if victim == "parent" else workers[0].pid, signal.SIGKILL)
        output, _ = process.communicate(timeout=60)  # the workers hold the same pipe
    parent, children = workspace.last_runs()
    if victim == "terminal":
        assert output.split() == ["Aborted!"]
        assert parent.info.status == children["cirs seed 0"].info.status == "KILLED"
    if victim == "worker":
        assert "A worker process died" in output and "Traceback" not in output
        assert parent.info.status == "FAILED"


def test_a_dask_cluster_gives_the_same_results_though_a_worker_is_killed(finished, empty):
    port, loopback = free_port(), ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:
        stack.enter_context(empty.running("dask", "scheduler", *loopback, "--port", port))
        worker = ["dask", "worker", address, *loopback, "--nthreads", 1, "--no-nanny"]
        doomed = stack.enter_context(empty.running(*worker))
        run = stack.enter_context(empty.running("kedro", "run", "--params", f"execution.scheduler={address}"))
        wait_until(lambda: empty.versions("choices") or run.poll() is not None)
        doomed.kill()  # the only one so far, so it has jobs in hand
        assert not empty.versions("leaderboard.csv")
        for _ in range(2):
            stack.enter_context(empty.running(*worker))
        output, _ = run.communicate(timeout=200)
    assert run.returncode == 0, output
    assert_same_run(empty, finished)
    assert not list(empty.path.glob("data/**/.unfinished-*"))


def test_an_absent_scheduler_is_named_before_training(empty):
    import dask

    with dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        output = empty.refuse("--params", f"execution.scheduler=tcp://127.0.0.1:{free_port()}")
    assert "Cannot reach a Dask scheduler" in output
    assert not empty.versions("log")


def test_a_retried_job_may_find_its_output_saved_but_no_other_may(tmp_path):
    def save(recipe):
        entry = TableDataset(filepath=str(tmp_path / "table.csv"), version=Version(None, "1"))
        entry.next_manifest.recipe = recipe
        entry.save(pd.DataFrame({"a": [1]}))

    save("ours")
    save("ours")
    with pytest.raises(DatasetError, match="already has a version"):
        save("theirs")


@pytest.fixture
def bucket(monkeypatch, tmp_path):
    """The file system of an S3 server that has the bucket `runs`."""
    import s3fs
    from moto.server import ThreadedMotoServer

    port = free_port()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(tmp_path / "none"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
        "NO_PROXY": "127.0.0.1",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    wait_until(lambda: is_listening(port))
    s3fs.S3FileSystem.clear_instance_cache()
    files = s3fs.S3FileSystem(use_listings_cache=False)
    files.mkdir("runs")
    yield files
    files.rm("runs", recursive=True)
    server.stop()
    s3fs.S3FileSystem.clear_instance_cache()


def test_the_catalog_works_on_s3(finished, empty, bucket):
    given = "execution.storage=s3://runs/team,models=mf"
    empty.run("--pipelines", "ingest,baselines", "--params", given)
    output = empty.run("--pipelines", "evaluate", "--params", given)
    assert "Report: s3://runs/team/08_reporting/demo/report.html/" in output
    assert not list(empty.path.glob("data/0*"))
    with bucket.open(bucket.glob("runs/team/08_reporting/demo/leaderboard.csv/*/leaderboard.csv")[0]) as table:
        assert pd.read_csv(table).equals(finished.table("leaderboard").query("model == 'mf'").reset_index(drop=True))

    empty.run("--pipelines", "ingest", "--params", given)
    assert empty.nodes("ran") == {"write_report"}
    assert len(bucket.ls("runs/team/08_reporting/demo/counts.csv")) == 2
    empty.recause("prune", "--storage", "s3://runs/team", "--keep", 1, "--yes")
    assert len(bucket.ls("runs/team/08_reporting/demo/counts.csv")) == 1


def test_the_storage_is_checked_within_its_prefix(bucket, monkeypatch):
    calls, call = [], type(bucket)._call_s3

    async def noting(files, method, *arguments, **options):
        calls.append(options.get("Key") or options.get("Prefix", ""))
        return await call(files, method, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(type(bucket), "_call_s3", noting)
        require_reachable("s3://runs/team")
    assert calls and all(key.startswith("team/") for key in calls)
    assert not bucket.find("runs")


def test_a_missing_bucket_is_named_before_training(empty, bucket):
    output = empty.refuse("--params", "execution.storage=s3://absent/team")
    assert "Error: Cannot use the storage at s3://absent/team: The specified bucket does not exist" in output


def test_a_version_on_s3_is_invisible_until_its_last_file_is_up(bucket, monkeypatch):
    def entry(version=None):
        return TableDataset(filepath="s3://runs/table.csv", version=Version(None, version))

    entry("1").save(pd.DataFrame({"a": [1]}))
    cut, put = entry("2"), bucket.put_file

    def put_one(*arguments):
        if bucket.exists("runs/table.csv/2"):
            raise RecauseError("Killed.")
        put(*arguments)

    with monkeypatch.context() as patch, pytest.raises(DatasetError, match="Killed"):
        patch.setattr(cut.store._files, "put_file", lambda *arguments: put_one(*arguments))
        cut.save(pd.DataFrame({"a": [2]}))
    assert bucket.exists("runs/table.csv/2/table.csv")
    assert entry().load().a.tolist() == [1]
    for version in "12":
        cut.store.discard_unfinished(version)
    assert bucket.ls("runs/table.csv") == ["runs/table.csv/1"]
