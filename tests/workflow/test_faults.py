import json
import multiprocessing
import resource
import signal
from contextlib import ExitStack
from itertools import cycle

import pytest

from recause.pipelines.recrec import nodes
from recause.storage import verify
from recause.workflow.live import living

from workspaces import free_port, is_listening, run_until_stopped, wait_until

PREFERENCE = ["--pipelines", "ingest,recrec,baselines,evaluate"]


def statuses(workspace):
    experiments = [experiment.experiment_id for experiment in workspace.client.search_experiments()]
    return [run.info.status for run in workspace.client.search_runs(experiments)]


def assert_every_version_is_whole(workspace):
    for folder in workspace.path.glob("data/0*/**/2*Z"):
        verify(folder, json.loads((folder / "lineage.json").read_text())["files"])


def test_a_run_stopped_at_many_points_goes_on_to_the_same_result(finished, empty):
    processes = multiprocessing.get_context("forkserver")  # which imports torch and MLflow only once
    processes.set_forkserver_preload(
        ["recause.workflow.runner", "recause.workflow.tracking", "mlflow.store.tracking.sqlalchemy_store"]
    )
    stops, leftovers = cycle([signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, signal.SIGINT]), 0
    for changes in (1, 2, 3, 4, 5, 6, 7, 9, 12, 14, 17, 19):
        stop = next(stops)
        process = processes.Process(target=run_until_stopped, args=(empty.path, PREFERENCE, stop, changes))
        process.start()
        process.join(120)
        assert process.exitcode == (-stop if stop == signal.SIGKILL else 1)
        assert_every_version_is_whole(empty)
        leftovers += len(list(empty.path.glob("data/**/.unfinished-*")))
        assert empty.last_runs()[0].info.status == ("RUNNING" if stop == signal.SIGKILL else "KILLED")
        assert stop == signal.SIGKILL or "RUNNING" not in statuses(empty)
    assert leftovers

    empty.run(*PREFERENCE)
    assert "preference.mf.search" in empty.nodes("reused")
    assert empty.table("leaderboard").equals(finished.table("leaderboard"))
    assert not list(empty.path.glob("data/**/.unfinished-*"))
    assert not list(empty.path.glob("data/.runs/*.json"))


def test_a_live_run_is_left_alone_and_a_dead_one_is_marked(workspace):
    with workspace.running("kedro", "run", "--pipelines", "planning", "--params", "ppo.rounds=1000000") as process:
        wait_until(lambda: statuses(workspace).count("RUNNING") == 2)
        workspace.run("--pipelines", "ingest")
        assert statuses(workspace).count("RUNNING") == 2
        assert "still going" in workspace.recause("prune", "--yes", status=1)
        process.kill()
        process.wait()
    workspace.run("--pipelines", "ingest")
    assert (statuses(workspace).count("RUNNING"), statuses(workspace).count("KILLED")) == (0, 2)


def test_two_runs_at_once_each_keep_to_their_own_data(finished, empty):
    with (
        empty.running("kedro", "run", *PREFERENCE) as first,
        empty.running("kedro", "run", *PREFERENCE, "--params", "world.seed=5") as second,
    ):
        outputs = [process.communicate(timeout=200)[0] for process in (first, second)]
    assert (first.returncode, second.returncode) == (0, 0), outputs
    same = [empty.table("leaderboard", index).equals(finished.table("leaderboard")) for index in (0, 1)]
    assert sorted(same) == [False, True]
    for manifest in empty.manifests().values():
        assert len(set(manifest["read"].values())) <= 1
    assert set(statuses(empty)) == {"FINISHED"}


def test_two_runs_of_one_millisecond_get_two_versions(tmp_path):
    with living(tmp_path, "2027-01-01T00.00.00.000Z") as first, living(tmp_path, first) as second:
        assert first != second


@pytest.mark.parametrize("room", [300, 3_000, 20_000])
def test_a_write_that_finds_no_room_is_a_short_error(workspace, monkeypatch, room):
    """The system refuses each file past a size, as a full disk would, whichever library is writing."""
    from recause.workflow.datasets import StoredDataset

    write, limits = StoredDataset._write, resource.getrlimit(resource.RLIMIT_FSIZE)

    def write_cramped(*arguments):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            write(*arguments)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    with monkeypatch.context() as patch:
        patch.setattr(StoredDataset, "_write", write_cramped)
        output = workspace.refuse(*PREFERENCE, "--params", "world.seed=5")
    assert output.splitlines()[-1].startswith("Error: The disk is full")
    assert workspace.last_runs()[0].info.status == "FAILED"
    assert_every_version_is_whole(workspace)
    assert not list(workspace.path.glob("data/**/.unfinished-*"))


def test_results_are_saved_when_the_tracking_server_goes_away(finished, empty, monkeypatch):
    port, fit = free_port(), nodes.cross_fit
    store = f"sqlite:///{empty.path}/data/mlflow/mlflow.db"
    serve = ["mlflow", "server", "--backend-store-uri", store, "--host", "127.0.0.1", "--port", port, "--workers", 1]
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with ExitStack() as server:
        server.enter_context(empty.running(*serve, **quiet))
        wait_until(lambda: is_listening(port))
        monkeypatch.setattr(nodes, "cross_fit", lambda *arguments: server.close() or fit(*arguments))
        empty.tracking_uri = f"http://127.0.0.1:{port}"
        output = empty.run(*PREFERENCE)
    assert "The results are saved" in output
    assert empty.table("leaderboard").equals(finished.table("leaderboard"))
    assert list(empty.path.glob("data/.runs/*.json"))  # so that the next run on that server ends what is open
