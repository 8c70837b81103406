"""`mlflow models serve` on loopback, as a user would start it."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import requests


class Server:
    def __init__(self, process, port, log):
        self._process, self._address, self._log = process, f"http://127.0.0.1:{port}", log
        self._client = requests.Session()
        self._client.trust_env = False

    def wait(self):
        deadline = time.monotonic() + 120
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(requests.ConnectionError):
                self._client.get(f"{self._address}/ping", timeout=60)
                return self
            time.sleep(0.1)
        raise AssertionError(self._log.read_text())

    def post(self, **request):
        return self._client.post(f"{self._address}/invocations", timeout=60, **request)

    def ask(self, rows, **params):
        response = self.post(json={"dataframe_records": rows, "params": params})
        assert response.status_code == 200, response.text
        return response.json()["predictions"]


@contextmanager
def serve(folder):
    """Yields at once, so that several can start together. Call `wait` before the first request."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    programs, log = Path(sys.executable).parent, folder.with_suffix(".log")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MLFLOW")}
    environment |= {"MLFLOW_DISABLE_TELEMETRY": "true", "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    command = [programs / "mlflow", "models", "serve", "-m", folder, "--env-manager", "local", "--port", str(port)]
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=folder.parent, env=environment, stdout=output, stderr=output, start_new_session=True
        )
    try:
        yield Server(process, port, log)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
