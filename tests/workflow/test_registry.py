import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

import recause

from workspaces import free_port, is_listening, wait_until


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
