"""One MLflow run per `kedro run`, with a child for each model and seed."""

import json
import re
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from kedro.pipeline import Node, Pipeline
from mlflow.entities import Metric, Param, RunTag

from recause.reports.figures.curves import curve_figure
from recause.workflow.preflight import flatten
from recause.workflow.records import Record, record_of
from recause.workflow.store import experiment_id, open_store

Child = tuple[str, int]  # model and seed


def child_of(entry: str) -> Child | None:
    found = re.fullmatch(r"[^.]+\.([^.]+)\.seed_(\d+)\.\w+", entry)
    return (found[1], int(found[2])) if found else None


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
        self._open: dict[Child, str] = {}
        self._current: Child | None = None
        self._versions: dict[str, dict[str, str]] = {"read": {}, "written": {}}
        self.parent = self._create(name, {})
        self._log(self.parent, Record(dict(parameters)), {})

    def node_started(self, node: Node) -> None:
        self._current = child = child_of(node.outputs[0])
        if child and child not in self._open:
            model, seed = child
            self._open[child] = self._create(f"{model} seed {seed}", {"mlflow.parentRunId": self.parent})
            self._log(self._open[child], Record({"dataset": self._dataset, "model": model, "seed": seed}), {})

    def node_saved(
        self,
        inputs: Mapping[str, Any],
        outputs: Mapping[str, Any],
        parameters: Mapping[str, Any],
        versions: Mapping[str, str],
    ) -> None:
        """`versions` has each of the node's stored inputs and outputs."""
        read = {name: versions[name] for name in inputs if name in versions}
        self._versions["read"] |= {
            name: v for name, v in read.items() if name not in self._versions["written"]
        }
        self._versions["written"] |= {name: versions[name] for name in outputs}
        child, self._current = self._current, None
        if child is None:
            return
        run = self._open[child]
        tags = {f"read.{name}": version for name, version in read.items()}
        tags |= {f"written.{name}": versions[name] for name in outputs}
        # A run that only scores a stored fit still shows that fit's settings.
        settings = dict(parameters)
        for name, artifact in inputs.items():
            if child_of(name) == child:
                settings |= record_of(artifact).parameters
        for artifact in outputs.values():
            record = record_of(artifact)
            self._log(run, replace(record, parameters=settings | record.parameters), tags)
        self._nodes_left[child] -= 1
        if not self._nodes_left[child]:
            self._client.set_terminated(self._open.pop(child))

    def attach(self, path: Path) -> None:
        self._client.log_artifact(self.parent, str(path))

    def close(self, status: str, reason: str = "") -> None:
        """The child at fault shares the parent's status. Other unfinished children are KILLED."""
        for child, run in self._open.items():
            self._client.set_terminated(run, status if child == self._current else "KILLED")
        self._client.log_text(self.parent, json.dumps(self._versions, indent=1), "catalog_versions.json")
        if reason:
            self._client.set_tag(self.parent, "mlflow.note.content", reason[:4000])
        self._client.set_terminated(self.parent, status)

    def _create(self, name: str, tags: Mapping[str, str]) -> str:
        return str(
            self._client.create_run(self._experiment, tags=self._tags | dict(tags), run_name=name).info.run_id
        )

    def _log(self, run: str, record: Record, tags: Mapping[str, str]) -> None:
        now = int(1000 * time.time())
        metrics = [Metric(name, float(value), now, 0) for name, value in record.metrics.items()]
        if record.curve is not None:
            points = record.curve.set_index(record.curve.columns[0]).stack().dropna()
            metrics += [
                Metric(f"training/{name}", value, now, int(step)) for (step, name), value in points.items()
            ]
            if len(record.curve) > 1:
                self._client.log_figure(
                    run, curve_figure(record.curve), "learning_curves.png", save_kwargs={"dpi": 80}
                )
        for name, table in record.tables.items():
            self._client.log_text(run, table.to_csv(index=False), f"{name}.csv")
        parameters = [Param(key, str(value)) for key, value in flatten(record.parameters)]
        self._client.log_batch(run, metrics, parameters, [RunTag(*tag) for tag in tags.items()])
