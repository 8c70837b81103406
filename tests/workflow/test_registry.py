import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import Request, urlopen

import pytest
from mlflow.artifacts import download_artifacts
from mlflow.cli import gc
from mlflow.pyfunc import load_model

import recause

from workspaces import Workspace, free_port, is_listening, wait_until


@pytest.mark.parametrize("kind", ["recommender", "planner"])
def test_a_model_is_registered_with_its_run_and_lineage(finished, kind):
    name, (parent, children) = f"recause-demo-{kind}", finished.last_runs()
    model = finished.client.get_model_version(name, "1")
    assert model.run_id == parent.info.run_id
    assert parent.data.tags[f"registered.{kind}"] == f"models:/{name}/1"
    assert f"models:/{name}/1" in finished.output
    assert model.tags["catalog_entry"] == f"demo.{kind}"
    assert model.tags["catalog_version"] == finished.versions(f"demo/{kind}")[0].parent.name
    assert model.tags["data_fingerprint"] == children["mf seed 0"].inputs.dataset_inputs[0].dataset.digest
    commit = subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=finished.path, text=True)
    assert model.tags["git_commit"] == commit.strip()


def test_only_a_different_model_gets_a_new_version(workspace):
    assert "models:/recause-demo-planner/1" in workspace.run("--to-outputs", "demo.planner")
    assert "models:/recause-demo-planner/2" in workspace.run("--to-outputs", "demo.planner", "--params", "ppo.rounds=1")
    assert "models:/recause-demo-planner/3" in workspace.run("--to-outputs", "demo.planner")  # `latest` follows


def test_a_registered_model_is_served_by_its_name(finished):
    planner, port = recause.load(finished.versions("demo/planner")[0]), free_port()
    users = planner.users["id"][:3].tolist()
    serve = ["mlflow", "models", "serve", "-m", "models:/recause-demo-planner/latest", "--env-manager", "local"]
    variables = {
        "MLFLOW_TRACKING_URI": "sqlite:///data/mlflow/mlflow.db",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    with finished.running(*serve, "--host", "127.0.0.1", "--port", port, **variables) as process:
        wait_until(lambda: is_listening(port) or process.poll() is not None)
        body = json.dumps({"dataframe_records": [{"user": user} for user in users]}).encode()
        request = Request(f"http://127.0.0.1:{port}/invocations", body, {"Content-Type": "application/json"})
        answers = json.load(urlopen(request, timeout=60))["predictions"]
    assert [row["item"] for row in answers] == list(planner.next_items(users, [[]] * 3, [[]] * 3))


def test_a_registered_model_loads_after_a_move_and_after_its_run_is_collected(finished, workspace, monkeypatch):
    moved = Workspace(Path(shutil.move(workspace.path, workspace.path.with_name("moved [1]"))))
    moved.recause("versions")
    run, store = moved.last_runs()[0].info, moved.client.tracking_uri
    assert "moved" in run.artifact_uri  # or the next lines would delete the original's files
    moved.client.delete_run(run.run_id)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store)
    gc.main(["--backend-store-uri", store], standalone_mode=False)
    assert not (moved.path / "data/mlflow/artifacts" / run.run_id / "artifacts/report.html").exists()

    source = moved.client.get_model_version_download_uri("recause-demo-recommender", "1")
    folder = Path(download_artifacts(source))
    assert folder.is_relative_to(moved.path)
    with monkeypatch.context() as patch:  # loading puts the model's copy of our code on the path
        patch.setattr("mlflow.pyfunc._add_code_from_conf_to_system_path", lambda *_, **__: None)
        assert load_model(str(folder)).metadata.signature


def test_a_failure_to_package_is_named_and_fails_the_run(workspace, monkeypatch):
    monkeypatch.setattr("recause.serving.mlflow_model.write_mlflow_model", lambda *_: 1 / 0)
    workspace.client.delete_registered_model("recause-demo-recommender")
    output = workspace.refuse("--nodes", "preference.export_best")
    assert "Cannot package demo.recommender for MLflow: ZeroDivisionError" in output
    assert workspace.last_runs()[0].info.status == "FAILED"
