"""Registering recommenders and planners in MLflow's model registry."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from recause.workflow.datasets import ArtifactDataset
from recause.workflow.lineage import ArtifactVersion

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
        from recause.serving.mlflow_model import write_mlflow_model  # loads all of mlflow.pyfunc

        with TemporaryDirectory() as scratch:
            write_mlflow_model(entry.load(), Path(scratch, kind))
            client.log_artifacts(run, str(Path(scratch, kind)), kind)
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
        version = client.create_model_version(name, f"{client.get_run(run).info.artifact_uri}/{kind}", run, tags)
    uri = f"models:/{name}/{version.version}"
    client.set_tag(run, f"registered.{kind}", uri)
    return uri


def registered_versions(client: MlflowClient) -> Iterator[ModelVersion]:
    page = client.search_model_versions("name LIKE 'recause-%'")
    yield from page
    while page.token:
        page = client.search_model_versions("name LIKE 'recause-%'", page_token=page.token)
        yield from page
