"""One MLflow run per `kedro run`, with a child for each model and seed."""

import json
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kedro.io import CatalogProtocol
from kedro.pipeline import Node, Pipeline
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Metric, Param, RunTag

from recause.errors import RecauseError
from recause.workflow.interrupts import uninterrupted
from recause.workflow.lineage import ArtifactVersion
from recause.workflow.live import cleanup_records
from recause.workflow.outcomes import Outcome, slowest_first
from recause.workflow.records import Child, as_parameters, child_of
from recause.workflow.registry import is_registrable, register
from recause.workflow.store import experiment_id, open_store, trouble, without_password

TOKEN = "recause.token"
_NOTE = "mlflow.note.content"
_VERBS = {"ran": "written", "reused": "reused", "left out": "left_out"}


@dataclass
class _OpenRun:
    id: str
    end: int  # its start plus the time in its own nodes, which take turns with those of other runs
    parameters: set[str]  # those logged so far
    states: set[str] = field(default_factory=set)


class Tracker:
    """Logs one run to MLflow as its nodes finish.

    If the store fails after the run has begun, `lost` says why and the run goes on untracked.
    """

    def __init__(
        self,
        client: MlflowClient,
        workspace: Path,
        name: str,
        parameters: Mapping[str, Any],
        tags: Mapping[str, str],
        pipeline: Pipeline,
        catalog: CatalogProtocol,
    ) -> None:
        self._client, self._catalog = client, catalog
        self._dataset, self._tags = parameters["dataset"], dict(tags)
        self._nodes_left = Counter(child_of(node.outputs[0]) for node in pipeline.nodes)
        self._open: dict[Child, _OpenRun] = {}
        self._outcomes: list[Outcome] = []
        self.registered: list[str] = []
        self.lost = ""
        with self._surviving():
            self._experiment = experiment_id(client, workspace, self._dataset)
            self._parent = client.create_run(self._experiment, tags=self._tags, run_name=name).info.run_id
            client.log_batch(self._parent, params=[Param(*pair) for pair in as_parameters(parameters).items()])
        if self.lost:
            raise RecauseError(self.lost)

    def node_started(self, node: Node) -> None:
        if not self.lost and (child := child_of(node.outputs[0])):
            with self._surviving():
                self._child_run(child)

    def node_finished(self, outcome: Outcome) -> None:
        if self.lost:
            return
        self._outcomes.append(outcome)
        with self._surviving():
            if child := child_of(outcome.node.outputs[0]):
                self._log_child(child, outcome)
            elif outcome.state != "left out":
                for artifact in outcome.made:
                    self._attach(artifact)

    def node_failed(self, node: Node) -> None:
        if not self.lost and (child := child_of(node.outputs[0])):
            with self._surviving():
                self._client.set_terminated(self._open[child].id, "FAILED")

    def close(self, status: str, reason: str = "") -> None:
        """End the parent run with `status`, and log its summaries. Children that are still unfinished are KILLED."""
        if self.lost:
            return
        with self._surviving():
            if reason:
                self._client.set_tag(self._parent, _NOTE, reason[:4000])
            self._client.set_terminated(self._parent, status)
            _end_runs(self._client, self._tags[TOKEN])
            self._log_files(self._parent, self._summaries())

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        """Delay interrupts during the block, and note a failure of the store in `lost` instead of raising it."""
        try:
            with uninterrupted():
                yield
        except RecauseError:
            raise
        except Exception as error:  # as in `open_store`
            self.lost = trouble(self._client.tracking_uri, error)

    def _child_run(self, child: Child) -> _OpenRun:
        if child not in self._open:
            name, tags = " ".join(child).replace("seed_", "seed "), {**self._tags, "mlflow.parentRunId": self._parent}
            run = self._client.create_run(self._experiment, tags=tags, run_name=name).info
            labels = {"dataset": self._dataset, "model": child[0]}
            if child[1] != "tuning":
                labels["seed"] = child[1].removeprefix("seed_")
            self._open[child] = _OpenRun(run.run_id, run.start_time, set(labels))
            self._client.log_batch(run.run_id, params=[Param(*pair) for pair in labels.items()])
        return self._open[child]

    def _log_child(self, child: Child, outcome: Outcome) -> None:
        self._nodes_left[child] -= 1
        if outcome.state != "left out":
            self._log_node(self._child_run(child), child, outcome)
        if not self._nodes_left[child] and (run := self._open.pop(child, None)):
            self._client.set_terminated(run.id, end_time=run.end)
            if not run.states:  # it refused the data
                self._client.delete_run(run.id)

    def _log_node(self, run: _OpenRun, child: Child, outcome: Outcome) -> None:
        if not run.states:
            log = f"{self._dataset}.log"
            source = json.dumps({"tags": {"entry": log}})
            dataset = Dataset(self._dataset, outcome.made[0].lineage.fingerprints[log], "code", source)
            self._client.log_inputs(run.id, [DatasetInput(dataset)])
        run.end += int(1000 * outcome.seconds)
        run.states.add(outcome.state)
        record, now = outcome.record, int(1000 * time.time())
        parameters = {key: value for key, value in record.parameters.items() if key not in run.parameters}
        run.parameters |= parameters.keys()
        tags = {f"read.{name}": version for name, version in outcome.read.items()}
        tags |= {f"{_VERBS[outcome.state]}.{artifact.entry}": artifact.version for artifact in outcome.made}
        tags["reused"] = "no" if "reused" not in run.states else "partly" if "ran" in run.states else "yes"
        self._client.log_batch(
            run.id,
            [Metric(name, value, now, step) for name, value, step in record.metrics],
            [Param(*pair) for pair in parameters.items()],
            [RunTag(*pair) for pair in tags.items()],
        )
        self._log_files(run.id, record.files)

    def _attach(self, artifact: ArtifactVersion) -> None:
        entry = self._catalog[artifact.entry]
        if entry.is_reported:
            with entry.opened() as path:
                self._client.log_artifact(self._parent, str(path))
        elif is_registrable(artifact.entry):
            self.registered.append(register(self._client, self._parent, artifact, entry, self._tags))

    def _summaries(self) -> dict[str, bytes]:
        made: dict[str, dict[str, str]] = {verb: {} for verb in _VERBS.values()}
        for outcome in self._outcomes:
            made[_VERBS[outcome.state]] |= {artifact.entry: artifact.version for artifact in outcome.made}
        ours = {artifact.entry for outcome in self._outcomes for artifact in outcome.made}
        read = {
            name: version for outcome in self._outcomes for name, version in outcome.read.items() if name not in ours
        }
        return {
            "catalog_versions.json": json.dumps({"read": read, **made}, indent=1).encode(),
            "nodes.csv": slowest_first(self._outcomes).to_csv(index=False).encode(),
        }

    def _log_files(self, run: str, files: Mapping[str, bytes]) -> None:
        if files:
            with TemporaryDirectory() as folder:
                for name, content in files.items():
                    Path(folder, name).write_bytes(content)
                self._client.log_artifacts(run, folder)


def open_tidied_store(workspace: Path) -> MlflowClient:
    """Clean up after dead runs, and return a client of the MLflow store.

    Their half-written files are deleted first, since the disk may be full. Then they are marked as KILLED.
    """
    dead = cleanup_records(workspace)
    for cleanup in dead:
        with suppress(Exception):  # that run's storage may be out of reach, which is no reason to stop this one
            cleanup.discard_unfinished()
    client = open_store(workspace)
    for cleanup in dead:
        if cleanup.store == without_password(client.tracking_uri):
            try:
                _end_runs(client, cleanup.token, "The process died, or lost this store, before the run ended.")
            except Exception as error:  # as in `open_store`
                raise RecauseError(trouble(client.tracking_uri, error)) from error
            cleanup.delete()
    return client


def _end_runs(client: MlflowClient, token: str, note: str = "") -> None:
    """Mark as KILLED whatever one `kedro run` still has running."""
    experiments = [
        experiment.experiment_id for experiment in client.search_experiments(filter_string="name LIKE 'recause-%'")
    ]
    running = f"tags.`{TOKEN}` = '{token}' and attributes.status = 'RUNNING'"
    for run in client.search_runs(experiments, running, max_results=50_000):
        if note:
            client.set_tag(run.info.run_id, _NOTE, note)
        client.set_terminated(run.info.run_id, "KILLED")
