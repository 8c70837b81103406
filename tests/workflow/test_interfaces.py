import json
import os
import re
import signal
import subprocess
import sys
import time
from urllib.error import URLError
from urllib.request import urlopen

from workspaces import free_port


def test_kedro_viz_has_layers_groups_and_previews(workspace):
    process = workspace.start("kedro", "viz", "build", "--include-previews")
    output, _ = process.communicate(timeout=200)
    assert "Success" in output, output
    graph = json.loads((workspace.path / "build/api/main").read_text())
    assert graph["layers"] == ["primary", "model_input", "models", "model_output", "reporting"]
    assert {"ingest", "preference.recrec-f", "sessions.cirs"} <= graph["modular_pipelines"].keys()
    kinds = set()
    for node in graph["nodes"]:
        if node["type"] == "data":
            details = json.loads((workspace.path / "build/api/nodes" / node["id"]).read_text())
            assert details["preview"], node["name"]
            kinds.add(details["preview_type"])
    assert kinds == {"TablePreview", "ImagePreview", "HTMLPreview"}


def test_recause_ui_serves_this_workspace_without_telemetry(workspace):
    port = free_port()

    def get(path):
        return json.load(urlopen(f"http://127.0.0.1:{port}/ajax-api/{path}", timeout=30))

    with workspace.start("recause", "ui", "--port", port) as process:
        try:
            experiment = re.search(r"experiments/(\d+)/runs", process.stdout.readline())[1]
            for _ in range(300):
                try:
                    found = get(f"2.0/mlflow/experiments/get?experiment_id={experiment}")
                    break
                except URLError:
                    time.sleep(0.2)
            assert found["experiment"]["name"] == "recause-demo"
            assert get("3.0/mlflow/ui-telemetry")["disable_ui_telemetry"]
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def test_the_command_line_starts_without_the_heavy_libraries():
    code = "import sys, recause.cli; print({'torch', 'mlflow', 'pandas', 'kedro'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
