"""Where MLflow keeps its runs."""

import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from filelock import FileLock

from recause.errors import RecauseError

if TYPE_CHECKING:
    from mlflow import MlflowClient

FOLDER = "data/mlflow"


def tracking_uri(workspace: Path) -> str:
    """Return MLFLOW_TRACKING_URI if it is set, or else the URI of the workspace's SQLite store."""
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{(workspace / FOLDER / 'mlflow.db').as_posix()}"


def is_server(uri: str) -> bool:
    return uri.startswith(("http:", "https:", "databricks"))


def _lock(workspace: Path) -> FileLock:
    """Return the lock for creating the store or an experiment. Two processes that did so at once would crash."""
    (workspace / FOLDER).mkdir(parents=True, exist_ok=True)
    return FileLock(workspace / FOLDER / "lock")


def open_store(workspace: Path) -> MlflowClient:
    # MLflow's own patience with a dead server is several minutes.
    """Return a client of the workspace's MLflow store, having checked that it answers."""
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "20")
    from mlflow import MlflowClient

    logging.getLogger("mlflow").setLevel(logging.WARNING)
    logging.getLogger("mlflow.store.db.utils").setLevel(logging.CRITICAL)  # repeats an error, with its traceback
    uri = tracking_uri(workspace)
    try:
        with _lock(workspace):
            client = MlflowClient(uri)
            client.search_experiments(max_results=1)
    except Exception as error:  # MLflow passes on those of SQLAlchemy, of drivers and of requests
        raise RecauseError(trouble(uri, error)) from error
    return client


def without_password(uri: str) -> str:
    parts = urlsplit(uri)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def trouble(uri: str, error: Exception) -> str:
    """Describe a failure of the MLflow store in one line, without its password."""
    shown = without_password(uri)
    silent = "Max retries" in str(error) or "timeout exception" in str(error)
    cause = "it does not answer" if silent else str(error).replace(uri, shown).partition("\n")[0]
    return f"Cannot use the MLflow store at {shown}: {cause}"


def experiment_id(client: MlflowClient, workspace: Path, dataset: str) -> str:
    """Return the id of a data set's MLflow experiment, creating it if need be."""
    name = f"recause-{dataset}"
    with _lock(workspace):
        if experiment := client.get_experiment_by_name(name):
            if experiment.lifecycle_stage != "active":
                raise RecauseError(f"The MLflow experiment {name} was deleted. Restore it, or run `mlflow gc`.")
            return str(experiment.experiment_id)
        artifacts = None if is_server(tracking_uri(workspace)) else (workspace / FOLDER / "artifacts").as_uri()

        return client.create_experiment(name, artifacts, {"mlflow.experimentKind": "custom_model_development"})


def latest_runs_page(client: MlflowClient) -> str:
    """Return the MLflow UI's page for the experiment that ran last. Its front page is about tracing, not training."""
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    runs = client.search_runs(experiments, max_results=1)
    page = f"/{runs[0].info.experiment_id}/runs" if runs else ""
    return f"#/experiments{page}?workflowType=machine_learning"
