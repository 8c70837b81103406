"""Registering recommenders and planners in MLflow's model registry."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from recause.errors import RecauseError
from recause.workflow.datasets import ArtifactDataset
from recause.workflow.failures import unwrapped
from recause.workflow.lineage import ArtifactVersion
from recause.workflow.store import is_server

_KINDS = ("recommender", "planner")


def is_registrable(entry: str) -> bool:
    return entry.partition(".")[2] in _KINDS


def register(
    client: MlflowClient, run: str, artifact: ArtifactVersion, entry: ArtifactDataset, run_tags: Mapping[str, str]
) -> str:
    """Register a stored model in MLflow, tag the run with the model's URI, and return the URI.

    If the latest registered version is already this model, no new one is made.
    """
    dataset, kind = artifact.entry.split(".")
    name, fingerprints = f"recause-{dataset}-{kind}", artifact.lineage.fingerprints
    latest = client.search_model_versions(f"name = '{name}'", max_results=1, order_by=["version_number DESC"])
    if latest and latest[0].tags.get("fingerprint") == fingerprints[artifact.entry]:
        version = latest[0]
    else:
        with TemporaryDirectory() as scratch:
            _package(artifact, entry, Path(scratch, kind))
            source = _upload(client, run, Path(scratch, kind))
        with suppress(MlflowException):  # it exists; any other cause fails the next call too
            client.create_registered_model(name)
        tags = {
            "catalog_entry": artifact.entry,
            "catalog_version": artifact.version,
            "fingerprint": fingerprints[artifact.entry],
            "data_fingerprint": fingerprints[f"{dataset}.log"],
            "recause_version": run_tags["recause_version"],
        }
        if "mlflow.source.git.commit" in run_tags:
            tags |= {"git_commit": run_tags["mlflow.source.git.commit"], "git_dirty": run_tags["git_dirty"]}
        version = client.create_model_version(name, source, run, tags)
    uri = f"models:/{name}/{version.version}"
    client.set_tag(run, f"registered.{kind}", uri)
    return uri


def _package(artifact: ArtifactVersion, entry: ArtifactDataset, folder: Path) -> None:
    """Write a stored model as an MLflow model. A failure here is not the store's, so it fails the run."""
    try:
        from recause.serving.mlflow_model import write_mlflow_model  # loads all of mlflow.pyfunc

        write_mlflow_model(entry.load(), folder)
    except Exception as error:
        cause = unwrapped(error)
        said = cause if isinstance(cause, RecauseError) else f"{type(cause).__name__}: {cause}"
        raise RecauseError(f"Cannot package {artifact.entry} for MLflow: {said}") from error


def _upload(client: MlflowClient, run: str, folder: Path) -> str:
    """Store a packaged model, and return its address.

    It goes beside the runs' folders, which `mlflow gc` deletes. A server may refuse a source outside the run's folder.
    """
    root = client.get_run(run).info.artifact_uri
    if is_server(client.tracking_uri):
        client.log_artifacts(run, str(folder), folder.name)
    else:
        root = f"{root.partition(f'/{run}/')[0]}/registered/{run}"
        get_artifact_repository(root).log_artifacts(str(folder), folder.name)
    return f"{root}/{folder.name}"


def registered_versions(client: MlflowClient) -> Iterator[ModelVersion]:
    page = client.search_model_versions("name LIKE 'recause-%'")
    yield from page
    while page.token:
        page = client.search_model_versions("name LIKE 'recause-%'", page_token=page.token)
        yield from page
