import json
import shutil
import socket
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from recause.errors import RecauseError


def test_one_parent_and_a_child_per_model_and_seed(finished):
    parent, children = finished.last_runs()
    names = ["recrec-f", "mf", "popularity", "causal-user-model", "cirs", "random", "oracle"]
    assert set(children) == {f"{name} seed {seed}" for name in names for seed in (0, 1)}
    assert {run.info.status for run in [parent, *children.values()]} == {"FINISHED"}
    assert parent.data.params["world.users"] == "80"
    artifacts = {file.path for file in finished.client.list_artifacts(parent.info.run_id)}
    assert {"report.html", "leaderboard.csv", "planning.png", "catalog_versions.json"} <= artifacts


def test_each_nodes_seconds_are_listed_slowest_first(finished):
    nodes = pd.read_csv(finished.client.download_artifacts(finished.last_runs()[0].info.run_id, "nodes.csv"))
    assert nodes.seconds.is_monotonic_decreasing
    assert nodes.set_index("node").seconds["sessions.cirs.train_seed_0"] > 0


def test_a_child_has_its_settings_curves_metrics_commit_and_versions(finished):
    _, children = finished.last_runs()
    run, version = children["recrec-f seed 1"], finished.versions("log")[0].parent.name
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=finished.path, text=True)
    assert commit.startswith(run.data.tags["mlflow.source.git.commit"])
    assert run.data.tags["read.demo.log"] == run.data.tags["written.demo.recrec-f.seed_1.fit"] == version
    assert run.data.params.keys() >= {"dataset", "model", "seed", "dimension", "alpha"}
    assert len(finished.client.get_metric_history(run.info.run_id, "training/click_loss")) == int(
        run.data.params["epochs"]
    )
    assert "learning_curves.png" in {file.path for file in finished.client.list_artifacts(run.info.run_id)}
    mean = sum(children[f"recrec-f seed {seed}"].data.metrics["holdout/ndcg_at_5"] for seed in (0, 1)) / 2
    board = finished.table("leaderboard").set_index(["model", "metric"])
    assert mean == pytest.approx(board.loc[("recrec-f", "ndcg_at_5"), "mean"])
    assert children["cirs seed 0"].data.metrics.keys() >= {"training/kl", "standard/no_repeat/reward"}


def test_a_partial_run_records_the_versions_that_it_read(workspace):
    workspace.run("--pipelines", "evaluate")
    parent, children = workspace.last_runs()
    versions = json.loads(
        Path(workspace.client.download_artifacts(parent.info.run_id, "catalog_versions.json")).read_text()
    )
    assert versions["read"]["demo.held_out"] == workspace.versions("held_out")[0].parent.name
    assert "dimension" in children["mf seed 0"].data.params


def test_a_failure_is_marked(workspace, monkeypatch):
    def fail(*arguments):
        raise RecauseError("It broke.")

    monkeypatch.setattr("recause.pipelines.recrec.nodes.cross_fit", fail)
    workspace.refuse("--pipelines", "recrec", "--params", "execution.reuse=false")
    parent, children = workspace.last_runs()
    assert [run.info.status for run in (parent, *children.values())] == ["FAILED", "FAILED"]
    assert parent.data.tags["mlflow.note.content"] == "It broke."


def test_the_tracking_uri_is_honoured(workspace, tmp_path):
    shutil.move(workspace.path / "data/mlflow/mlflow.db", tmp_path / "elsewhere.db")
    workspace.tracking_uri = f"sqlite:///{tmp_path}/elsewhere.db"
    workspace.run("--pipelines", "ingest")
    assert workspace.last_runs()[0].info.run_name.startswith("ingest")
    assert not (workspace.path / "data/mlflow/mlflow.db").exists()


def test_a_dead_server_is_named_without_its_password(empty, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with socket.socket() as closed:  # ours, and not listening
        closed.bind(("127.0.0.1", 0))
        empty.tracking_uri = f"http://me:secret@127.0.0.1:{closed.getsockname()[1]}"
        output = empty.refuse()
    assert "does not answer" in output
    assert "secret" not in output
