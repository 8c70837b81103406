import shutil
import sqlite3

import pytest
from sqlalchemy import Pool, event

from workspaces import Workspace


@event.listens_for(Pool, "connect")
def _without_waiting_for_the_disk(connection, _):
    """A run commits to MLflow's store hundreds of times, and no test cuts the power."""
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA synchronous = OFF")


@pytest.fixture(scope="package")
def finished(tmp_path_factory):
    """A workspace after one whole run on a small demo world. Tests that change it take `workspace`."""
    workspace = Workspace.create(tmp_path_factory.mktemp("finished"))
    workspace.output = workspace.run()
    return workspace


@pytest.fixture
def workspace(finished, tmp_path):
    shutil.copytree(finished.path, tmp_path / "copy")
    return Workspace(tmp_path / "copy")


@pytest.fixture
def empty(finished, tmp_path):
    """No stored data, but a ready MLflow store, since making one takes seconds."""
    workspace = Workspace.create(tmp_path)
    shutil.copytree(finished.path / "data/mlflow", tmp_path / "data/mlflow")
    return workspace
