"""A scratch Kedro project with this repository's conf, run as a user would run it."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
from click.testing import CliRunner

from recause.workflow.scaffold import create_workspace

REPOSITORY = Path(__file__).parents[1]

SMALL = """
seeds: 2
world: {users: 80, items: 60, shown_per_user: 20}
models: [recrec-f, mf, popularity]
search: {trials: 2}
user_model: {epochs: 2}
ppo: {rounds: 2, sessions: 8}
environment: {horizon: 6}
policies: [cirs, random, oracle]
execution: {workers: 1}
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def run_until_stopped(path, arguments, stop, changes):
    """For a process of its own. It sends itself the signal `stop` just before its nth change to the catalog."""
    left = iter(range(changes - 1, -(10**9), -1))

    def count(event, details):
        changing = event in ("os.rename", "os.rmdir") or (event == "open" and details[2] & os.O_CREAT)
        if changing and f"{path}/data/0" in str(details[0]) and next(left) == 0:
            os.kill(os.getpid(), stop)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.addaudithook(count)
    sys.exit(Workspace(path)._invoke(arguments).exit_code)


class Workspace:
    def __init__(self, path):
        self.path = path

    @classmethod
    def create(cls, path):
        create_workspace(path)
        (path / "conf/local/parameters.yml").write_text(SMALL)
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for command in (["init", "-q"], [*identity, "commit", "-q", "--allow-empty", "-m", "start"]):
            subprocess.run(["git", *command], cwd=path, check=True)
        return cls(path)

    def _invoke(self, arguments):
        from kedro.framework.cli.project import run
        from kedro.framework.startup import bootstrap_project

        with contextlib.chdir(self.path):
            bootstrap_project(self.path)
            environment = {"MLFLOW_TRACKING_URI": getattr(self, "tracking_uri", None), "COLUMNS": "200"}
            environment["LOKY_MAX_CPU_COUNT"] = "1"  # workers take longer to start than these runs take
            return CliRunner(env=environment).invoke(run, list(map(str, arguments)), catch_exceptions=False)

    def run(self, *arguments):
        result = self._invoke(arguments)
        assert result.exit_code == 0, result.output
        return result.output

    def refuse(self, *arguments):
        """Returns the message of a run that must fail."""
        result = self._invoke(arguments)
        assert result.exit_code == 1, result.output
        return result.output

    def recause(self, *arguments, answer=None, status=0):
        from recause.cli import cli

        with contextlib.chdir(self.path):
            runner = CliRunner(env={"MLFLOW_TRACKING_URI": None, "COLUMNS": "200"})
            result = runner.invoke(cli, list(map(str, arguments)), input=answer, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    def start(self, program, *arguments, **variables):
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("MLFLOW", "KEDRO"))}
        environment |= variables
        command = [Path(sys.executable).with_name(program), *map(str, arguments)]
        return subprocess.Popen(
            command,
            cwd=self.path,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    @contextlib.contextmanager
    def running(self, program, *arguments, **variables):
        """A process that is killed at the end, with any that it started."""
        with self.start(program, *arguments, **variables) as process:
            try:
                yield process
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def versions(self, name):
        """The saved versions of a file or folder, oldest first."""
        return sorted(self.path.glob(f"data/0*/**/{name}/*Z/{Path(name).name}"), key=lambda path: path.parent.name)

    def table(self, name, version=-1):
        return pd.read_csv(self.versions(f"{name}.csv")[version])

    @property
    def client(self):
        from mlflow import MlflowClient

        return MlflowClient(getattr(self, "tracking_uri", None) or f"sqlite:///{self.path}/data/mlflow/mlflow.db")

    def manifests(self):
        """The lineage.json of each entry's newest version."""
        paths = sorted(self.path.glob("data/0*/**/*Z/lineage.json"), key=lambda path: path.parent.name)
        return {manifest["entry"]: manifest for manifest in (json.loads(path.read_text()) for path in paths)}

    def tracked(self, dataset="demo"):
        """What the latest run's children hold, apart from times and versions."""
        return {
            name: (
                run.info.status,
                run.data.params,
                {key: value for key, value in run.data.metrics.items() if "second" not in key},
                [logged.dataset.digest for logged in run.inputs.dataset_inputs],
                {key.partition(".")[2] for key in run.data.tags if key.startswith(("read.", "written.", "reused."))},
                {file.path for file in self.client.list_artifacts(run.info.run_id)},
            )
            for name, run in self.last_runs(dataset)[1].items()
        }

    def nodes(self, state="ran", dataset="demo"):
        """The names of the latest run's nodes that were in this state."""
        table = pd.read_csv(self.client.download_artifacts(self.last_runs(dataset)[0].info.run_id, "nodes.csv"))
        return set(table.node[table.state == state])

    def last_runs(self, dataset="demo"):
        """The latest parent run, and its children by name."""
        runs = self.client.search_runs([self.client.get_experiment_by_name(f"recause-{dataset}").experiment_id])
        parent = next(run for run in runs if "mlflow.parentRunId" not in run.data.tags)
        children = [run for run in runs if run.data.tags.get("mlflow.parentRunId") == parent.info.run_id]
        return parent, {run.info.run_name: run for run in children}
