import json
import os
import shutil
import socket
import subprocess
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pandas as pd
import pytest

from recause.errors import RecauseError
from recause.search.task import Choices
from recause.workflow.records import record_node
from recause.workflow.store import open_store, trouble, without_password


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
    choices = Choices.read(finished.versions("recrec-f/choices")[0])
    curve = finished.client.get_metric_history(run.info.run_id, "training/click_loss")
    assert len(curve) == choices.settings[choices.usual]["epochs"]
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


def test_a_servers_password_is_sent_but_is_not_in_the_address_that_mlflow_prints(tmp_path, monkeypatch):
    logins = []

    class Server(BaseHTTPRequestHandler):
        def do_POST(self):
            logins.append(self.headers["Authorization"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"{}")

        do_GET = do_POST

    monkeypatch.setattr(os, "environ", dict(os.environ))
    with HTTPServer(("127.0.0.1", 0), Server) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        os.environ["MLFLOW_TRACKING_URI"] = f"http://me:se%40cret@127.0.0.1:{server.server_port}"
        client = open_store(tmp_path)
        server.shutdown()
    assert client.tracking_uri == f"http://127.0.0.1:{server.server_port}"
    assert logins[-1] == f"Basic {b64encode(b'me:se@cret').decode()}"


@pytest.mark.parametrize("rest", ["me:secret@db/runs", "me:a/secret#?@db/runs", "db/runs?password=secret"])
def test_no_form_of_a_databases_password_is_shown(rest):
    assert without_password(f"postgresql://{rest}") == "postgresql://db/runs"
    assert "secret" not in trouble(f"postgresql://{rest}", ValueError(f"Bad address {rest}"))


def test_databricks_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "databricks")
    monkeypatch.setattr("mlflow.MlflowClient", None)
    with pytest.raises(RecauseError, match="names Databricks"):
        open_store(tmp_path)


def test_settings_that_differ_by_fold_are_all_logged(finished):
    settings = [{"dimension": 8, "epochs": 5}, {"dimension": 32, "epochs": 5}]
    changes = {"settings": settings, "by_fold": {"holdout": [0, 0, 1, 0, 0]}}
    choices = Choices.read(finished.versions("mf/choices")[0]).model_copy(update=changes)
    logged = record_node({}, {}, {"demo.mf.tuning": choices}).parameters
    assert logged == {"dimension": "holdout: 8, 8, 32, 8, 8", "epochs": "5"}
