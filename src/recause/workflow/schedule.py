"""Scheduling nodes: once its inputs are ready, each is left out, reused or run."""

import heapq
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from copy import copy
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from time import perf_counter
from typing import Any

from kedro.io import AbstractDataset
from kedro.io.core import is_parameter
from kedro.pipeline import Node, Pipeline
from pydantic import BaseModel

from recause import devices
from recause.errors import RecauseError, UnsuitedError
from recause.pipelines.execution import ExecutionConfig
from recause.workflow.checkpoint_dataset import CheckpointDataset
from recause.workflow.code import code_hash
from recause.workflow.datasets import ArtifactDataset
from recause.workflow.jobs import Done, Job
from recause.workflow.left_out import without
from recause.workflow.lineage import ArtifactVersion, Lineage
from recause.workflow.outcomes import Outcome, Watcher
from recause.workflow.preflight import Preflight
from recause.workflow.reuse import reuse
from recause.workflow.source_dataset import SourceDataset
from recause.workflow.workers import ThisProcess, Workers


@dataclass
class Schedule:
    """Takes one run's nodes in dependency order. `known` starts with the stored inputs, and gains every output."""

    pipeline: Pipeline
    preflight: Preflight
    known: dict[str, ArtifactVersion]
    config: ExecutionConfig
    run_id: str
    here: ThisProcess
    workers: Workers
    watchers: Sequence[Watcher]
    outcomes: list[Outcome] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._nodes = self.pipeline.nodes
        self._places = {node.name: place for place, node in enumerate(self._nodes)}
        self._graph = TopologicalSorter(self.pipeline.node_dependencies)
        self._graph.prepare()
        self._ready: list[int] = []
        self.running: dict[Future[Done], Job] = {}

    @property
    def is_finished(self) -> bool:
        return not self._graph.is_active()

    def collect_one(self) -> bool:
        """Record the outcome of one finished job. Return whether there was one."""
        if finished := next((future for future in self.running if future.done()), None):
            job = self.running.pop(finished)
            self._collect(job, finished)
            self._graph.done(self._nodes[self._places[job.node.name]])  # a job's own node may have fewer inputs
        return finished is not None

    def take_one(self) -> bool:
        """Start, reuse or leave out the next ready node. Return whether there was one."""
        for node in self._graph.get_ready():
            heapq.heappush(self._ready, self._places[node.name])
        if not self._ready:
            return False
        node = self._nodes[heapq.heappop(self._ready)]
        if needed := self._settle(node):
            self.running[self._start(needed, self.here if needed.stamps else self.workers)] = needed
        else:
            self._graph.done(node)
        return True

    def run_here(self, node: Node) -> Done:
        """Run a node in this process, without reuse, and return its result."""
        job = self._job(node)
        future = self._start(job, self.here)
        self._collect(job, future)
        return future.result()

    def _settle(self, node: Node) -> Job | None:
        """Leave out or reuse a node if possible. Otherwise return the job that runs it."""
        started = perf_counter()
        absent = [name for name in node.inputs if name in self.known and self.known[name].manifest.left_out]
        if not (remaining := without(node, absent)):
            self._leave_out(self._job(node), self.known[absent[0]].manifest.left_out)
            return None
        job = self._job(remaining)
        if self.config.reuse and (found := reuse(job)):
            self._finish(Outcome(node, "reused", perf_counter() - started, job.read, *found))
            return None
        return job

    def _job(self, node: Node) -> Job:
        catalog = self.preflight.catalog
        inputs = {name: copy(catalog[name]) for name in node.inputs}
        values = {name.removeprefix("params:"): catalog[name].load() for name in inputs if is_parameter(name)}
        parameters = {
            name: value.model_dump() if isinstance(value, BaseModel) else value for name, value in values.items()
        }
        stored = [self.known[name] for name in inputs if name in self.known]
        return Job(
            node=node,
            inputs=inputs,
            outputs={name: copy(self._entry(name)) for name in node.outputs},
            parameters=parameters,
            read={artifact.entry: artifact.version for artifact in stored},
            lineage=Lineage.merged([self.preflight.require_agreement(stored), Lineage(parameters=parameters)]),
            stamps={name: stamp for name, entry in inputs.items() if (stamp := self._stamp(name, entry)) is not None},
            code=code_hash(),
            threads=self.config.threads,
            # Generated data would differ with the device's random numbers.
            device="cpu" if node.namespace == "ingest" else devices.resolve(self.config.device),
            run_id=self.run_id,
        )

    def _stamp(self, name: str, entry: AbstractDataset) -> Any:
        """Return a value that changes whenever an input with no lineage may have changed. None for other inputs."""
        if is_parameter(name) or isinstance(entry, ArtifactDataset | CheckpointDataset):
            return None  # a checkpoint only saves time
        return entry.stamps() if isinstance(entry, SourceDataset) else self.run_id

    def _start(self, job: Job, workers: Workers) -> Future[Done]:
        for watcher in self.watchers:
            watcher.node_started(job.node)
        return workers.submit(job)

    def _collect(self, job: Job, future: Future[Done]) -> None:
        try:
            done = future.result()
        except UnsuitedError as error:
            self._leave_out(job, str(error))
            return
        except Exception:
            for watcher in self.watchers:
                watcher.node_failed(job.node)
            raise
        if unseen := [entry.store.url for entry in job.outputs.values() if not entry.store.has(self.run_id)]:
            raise RecauseError(
                f"Cannot see {unseen[0]}, which was just saved. Is execution.storage up, and shared by all workers?"
            )
        made = [ArtifactVersion(name, self.run_id, entry.manifest(self.run_id)) for name, entry in job.outputs.items()]
        self._finish(Outcome(job.node, "ran", done.seconds, job.read, made, done.record))

    def _leave_out(self, job: Job, reason: str) -> None:
        made = []
        for name, entry in job.outputs.items():
            manifest = job.manifest(name, job.recipe).model_copy(update={"left_out": reason})
            version, newest = next(entry.manifests(), (self.run_id, None))
            if newest != manifest:
                entry.save_absence(manifest)
                version = self.run_id
            made.append(ArtifactVersion(name, version, manifest))
        self._finish(Outcome(job.node, "left out", 0.0, job.read, made))

    def _finish(self, outcome: Outcome) -> None:
        for artifact in outcome.made:
            self.known[artifact.entry] = artifact
            self._entry(artifact.entry).pin(artifact.version)
        self.outcomes.append(outcome)
        for watcher in self.watchers:
            watcher.node_finished(outcome)

    def _entry(self, name: str) -> ArtifactDataset:
        entry = self.preflight.catalog[name]
        if not isinstance(entry, ArtifactDataset):
            raise TypeError(f"{name} needs a catalog entry of one of the types in recause.workflow.datasets.")
        return entry


def run_together(schedules: Sequence[Schedule]) -> None:
    """Run the schedules to their end on the same workers. A later one gets those that earlier ones leave idle."""
    while not all(schedule.is_finished for schedule in schedules):
        if any(schedule.collect_one() for schedule in schedules):
            continue
        running = [future for schedule in schedules for future in schedule.running]
        if not (len(running) < schedules[0].workers.slots() and any(schedule.take_one() for schedule in schedules)):
            wait(running, return_when=FIRST_COMPLETED)
