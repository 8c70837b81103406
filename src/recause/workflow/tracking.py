"""One MLflow run per `kedro run`, with a child for each model and seed."""

import json
import re
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kedro.pipeline import Node, Pipeline
from mlflow.entities import Dataset, DatasetInput, Metric, Param, RunTag

from recause.reports.figures.curves import curve_figure
from recause.workflow.lineage import Lineage, flatten
from recause.workflow.records import Record, record_of
from recause.workflow.store import experiment_id, open_store

Child = tuple[str, str]  # the model, and seed_N or tuning


def child_of(entry: str) -> Child | None:
    found = re.fullmatch(r"[^.]+\.([^.]+)\.(?:(seed_\d+)\.\w+|tuning)", entry)
    return (found[1], found[2] or "tuning") if found else None


@dataclass(frozen=True)
class Finished:
    """A node whose outputs are all saved. `versions` has each of its stored inputs and outputs."""

    inputs: Mapping[str, Any]
    outputs: Mapping[str, Any]
    parameters: Mapping[str, Any]
    versions: Mapping[str, str]
    lineage: Lineage


@dataclass
class _OpenRun:
    id: str
    end: int  # its start plus the time in its own nodes, which take turns with those of other runs


class Tracker:
    def __init__(
        self,
        workspace: Path,
        name: str,
        parameters: Mapping[str, Any],
        tags: Mapping[str, str],
        pipeline: Pipeline,
    ) -> None:
        self._client = open_store(workspace)
        self._dataset, self._tags = parameters["dataset"], dict(tags)
        self._experiment = experiment_id(self._client, workspace, self._dataset)
        self._nodes_left = Counter(child_of(node.outputs[0]) for node in pipeline.nodes)
        self._open: dict[Child, _OpenRun] = {}
        self._current: Child | None = None
        self._read: dict[str, str] = {}
        self._written: dict[str, str] = {}
        self._parent = self._create(name, {}, parameters)

    def node_started(self, node: Node) -> None:
        self._current = child = child_of(node.outputs[0])
        if child and child not in self._open:
            labels = {"dataset": self._dataset, "model": child[0]}
            if child[1] != "tuning":
                labels["seed"] = child[1].removeprefix("seed_")
            run = self._create(" ".join(child).replace("seed_", "seed "), {"mlflow.parentRunId": self._parent}, labels)
            self._open[child] = _OpenRun(run, _now())
        self._node_start = _now()

    def node_finished(self, node: Finished) -> None:
        read = {name: node.versions[name] for name in node.inputs if name in node.versions}
        written = {name: node.versions[name] for name in node.outputs}
        self._read |= {name: version for name, version in read.items() if name not in self._written}
        self._written |= written
        if child := self._current:
            run = self._open[child]
            run.end += _now() - self._node_start
            tags = {f"read.{name}": own for name, own in read.items()}
            tags |= {f"written.{name}": own for name, own in written.items()}
            self._log_outputs(run.id, child, node, tags)
            self._nodes_left[child] -= 1
            if not self._nodes_left[child]:
                self._log_dataset(run.id, node.lineage)
                self._client.set_terminated(run.id, end_time=self._open.pop(child).end)
        self._current = None

    def attach(self, path: Path) -> None:
        self._client.log_artifact(self._parent, str(path))

    def close(self, status: str, reason: str = "") -> None:
        """The child at fault shares the parent's status. Other unfinished children are KILLED."""
        for child, run in self._open.items():
            self._client.set_terminated(run.id, status if child == self._current else "KILLED")
        if reason:
            self._client.set_tag(self._parent, "mlflow.note.content", reason[:4000])
        self._client.set_terminated(self._parent, status)
        versions = json.dumps({"read": self._read, "written": self._written}, indent=1)
        self._client.log_text(self._parent, versions, "catalog_versions.json")

    def _create(self, name: str, tags: Mapping[str, str], parameters: Mapping[str, Any]) -> str:
        run: str = self._client.create_run(self._experiment, tags={**self._tags, **tags}, run_name=name).info.run_id
        self._log(run, Record(dict(parameters)), {})
        return run

    def _log_outputs(self, run: str, child: Child, node: Finished, tags: Mapping[str, str]) -> None:
        settings = dict(node.parameters)
        for name, artifact in node.inputs.items():
            if child_of(name) == child:  # a run that only scores a stored fit still shows its settings
                settings |= record_of(artifact).parameters
        for artifact in node.outputs.values():
            record = record_of(artifact)
            self._log(run, replace(record, parameters=settings | record.parameters), tags)

    def _log_dataset(self, run: str, lineage: Lineage) -> None:
        log = f"{self._dataset}.log"
        dataset = Dataset(self._dataset, lineage.fingerprints[log], "code", json.dumps({"tags": {"entry": log}}))
        self._client.log_inputs(run, [DatasetInput(dataset)])

    def _log(self, run: str, record: Record, tags: Mapping[str, str]) -> None:
        now = _now()
        metrics = [Metric(name, float(value), now, 0) for name, value in record.metrics.items()]
        if record.curve is not None:
            points = record.curve.set_index(record.curve.columns[0]).stack().dropna()
            metrics += [Metric(f"training/{name}", own, now, int(step)) for (step, name), own in points.items()]
            if len(record.curve) > 1:
                figure = curve_figure(record.curve)
                self._client.log_figure(run, figure, "learning_curves.png", save_kwargs={"dpi": 80})
        for name, table in record.tables.items():
            self._client.log_text(run, table.to_csv(index=False), f"{name}.csv")
        parameters = [
            Param(key, ", ".join(map(str, value)) if isinstance(value, list) else str(value))
            for key, value in flatten(record.parameters)
        ]
        self._client.log_batch(run, metrics, parameters, [RunTag(*tag) for tag in tags.items()])


def _now() -> int:
    return int(1000 * time.time())
