"""Where MLflow keeps its runs."""

import logging
import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from filelock import FileLock

from recause.errors import RecauseError

if TYPE_CHECKING:
    from mlflow import MlflowClient

FOLDER = "data/mlflow"

_LOGIN = re.compile(r"(?<=://)(?P<user>[^/:]*?)(?::(?P<password>.*))?@(?=[^@]*$)")
_PASSWORD_OPTION = re.compile(r"[?&](?:password|passwd|pwd)=([^&]+)", re.IGNORECASE)
# The columns in which MLflow keeps absolute addresses of files.
_ADDRESSES = [
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
]


def tracking_uri(workspace: Path) -> str:
    """Return MLFLOW_TRACKING_URI if it is set, or else the URI of the workspace's SQLite store."""
    uri = os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{(workspace / FOLDER / 'mlflow.db').as_posix()}"
    if uri.startswith("databricks"):  # its experiments and models have other kinds of name
        raise RecauseError(
            "MLFLOW_TRACKING_URI names Databricks, which recause cannot track to. Give a database or an MLflow server."
        )
    return uri


def is_server(uri: str) -> bool:
    return uri.startswith(("http:", "https:"))


def _lock(workspace: Path) -> FileLock:
    """Return the lock for creating the store or an experiment. Two processes that did so at once would crash."""
    (workspace / FOLDER).mkdir(parents=True, exist_ok=True)
    return FileLock(workspace / FOLDER / "lock")


def open_store(workspace: Path) -> MlflowClient:
    """Return a client of the workspace's MLflow store, having checked that it answers."""
    # By default MLflow waits several minutes for a dead server.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "20")
    from mlflow import MlflowClient

    logging.getLogger("mlflow").setLevel(logging.WARNING)
    logging.getLogger("mlflow.store.db.utils").setLevel(logging.CRITICAL)  # repeats an error, with its traceback
    uri = tracking_uri(workspace)
    try:
        with _lock(workspace):
            client = MlflowClient(_with_login_aside(uri))
            client.search_experiments(max_results=1)
            if uri.startswith("sqlite:") and Path(uri.removeprefix("sqlite:///")).resolve().is_relative_to(workspace):
                _follow_move(workspace, uri.removeprefix("sqlite:///"))
    except Exception as error:  # MLflow passes on those of SQLAlchemy, of drivers and of requests
        raise RecauseError(trouble(uri, error)) from error
    return client


def _with_login_aside(uri: str) -> str:
    """Move a server's user and password from its address, which MLflow prints, to MLflow's variables for them."""
    if not (is_server(uri) and (login := _LOGIN.search(uri)) and login["password"]):
        return uri
    os.environ["MLFLOW_TRACKING_USERNAME"] = unquote(login["user"])
    os.environ["MLFLOW_TRACKING_PASSWORD"] = unquote(login["password"])
    return _LOGIN.sub("", uri)


def _follow_move(workspace: Path, database: str) -> None:
    """Point the runs and registered models of a workspace that was moved or copied at the files that it has now."""
    here = _artifacts(workspace)
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        found = "SELECT DISTINCT artifact_location FROM experiments WHERE artifact_location LIKE ?"
        for (before,) in connection.execute(found, [f"file:%/{FOLDER}/artifacts"]).fetchall():
            for table, column in _ADDRESSES if unquote(before) != unquote(here) else []:
                connection.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", [before, here])


def _artifacts(workspace: Path) -> str:
    return (workspace / FOLDER / "artifacts").as_uri()


def without_password(uri: str) -> str:
    """Return an address without its login and its options, either of which may hold a password."""
    return _LOGIN.sub("", uri).partition("?")[0]


def trouble(uri: str, error: Exception) -> str:
    """Describe a failure of the MLflow store in one line, without its password."""
    shown = without_password(uri)
    silent = "Max retries" in str(error) or "timeout exception" in str(error)
    cause = "it does not answer" if silent else str(error).replace(uri, shown).partition("\n")[0]
    login = _LOGIN.search(uri)
    for password in filter(None, [login and login["password"], *_PASSWORD_OPTION.findall(uri)]):
        cause = cause.replace(password, "***").replace(unquote(password), "***")
    return f"Cannot use the MLflow store at {shown}: {cause}"


def experiment_id(client: MlflowClient, workspace: Path, dataset: str) -> str:
    """Return the id of a data set's MLflow experiment, creating it if need be."""
    name = f"recause-{dataset}"
    with _lock(workspace):
        if experiment := client.get_experiment_by_name(name):
            if experiment.lifecycle_stage != "active":
                raise RecauseError(f"The MLflow experiment {name} was deleted. Restore it, or run `mlflow gc`.")
            return str(experiment.experiment_id)
        artifacts = None if is_server(tracking_uri(workspace)) else _artifacts(workspace)
        return client.create_experiment(name, artifacts, {"mlflow.experimentKind": "custom_model_development"})


def latest_runs_page(client: MlflowClient) -> str:
    """Return the MLflow UI's page for the experiment that ran last. Its front page is about tracing, not training."""
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    runs = client.search_runs(experiments, max_results=1)
    page = f"/{runs[0].info.experiment_id}/runs" if runs else ""
    return f"#/experiments{page}?workflowType=machine_learning"
