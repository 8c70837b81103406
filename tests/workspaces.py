"""A scratch Kedro project with this repository's conf, run as a user would run it."""

import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
from click.testing import CliRunner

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


class Workspace:
    def __init__(self, path):
        self.path = path

    @classmethod
    def create(cls, path):
        shutil.copytree(REPOSITORY / "conf", path / "conf", ignore=shutil.ignore_patterns("local"))
        (path / "conf/local").mkdir()
        (path / "conf/local/parameters.yml").write_text(SMALL)
        shutil.copy(REPOSITORY / ".telemetry", path)
        (path / "pyproject.toml").write_text(
            '[tool.kedro]\npackage_name = "recause"\nproject_name = "test"\n'
            'kedro_init_version = "1.7.0"\nsource_dir = "."\n'
        )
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

    def start(self, program, *arguments):
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("MLFLOW", "KEDRO"))}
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

    def versions(self, name):
        """The saved versions of a file or folder, oldest first."""
        return sorted(self.path.glob(f"data/0*/**/{name}/*Z/{Path(name).name}"), key=lambda path: path.parent.name)

    def table(self, name, version=-1):
        return pd.read_csv(self.versions(f"{name}.csv")[version])

    @property
    def client(self):
        from mlflow import MlflowClient

        return MlflowClient(getattr(self, "tracking_uri", None) or f"sqlite:///{self.path}/data/mlflow/mlflow.db")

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
