"""Taking each node once its inputs are settled: leave it out, reuse it, or have it run."""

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
    """For one run. `known` starts with its stored inputs, and gains every output."""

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
        """Whether a job had ended."""
        if finished := next((future for future in self.running if future.done()), None):
            job = self.running.pop(finished)
            self._collect(job, finished)
            self._graph.done(self._nodes[self._places[job.node.name]])  # a job's own node may have fewer inputs
        return finished is not None

    def take_one(self) -> bool:
        """Whether a node was ready."""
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
        job = self._job(node)
        future = self._start(job, self.here)
        self._collect(job, future)
        return future.result()

    def _settle(self, node: Node) -> Job | None:
        """The node's job, unless it is left out or reused."""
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
        parameters = {name: own.model_dump() if isinstance(own, BaseModel) else own for name, own in values.items()}
        stored = [self.known[name] for name in inputs if name in self.known]
        return Job(
            node=node,
            inputs=inputs,
            outputs={name: copy(self._entry(name)) for name in node.outputs},
            parameters=parameters,
            read={own.entry: own.version for own in stored},
            lineage=Lineage.merged([self.preflight.require_agreement(stored), Lineage(parameters=parameters)]),
            stamps={name: stamp for name, own in inputs.items() if (stamp := self._stamp(name, own)) is not None},
            code=code_hash(),
            threads=self.config.threads,
            # Generated data would differ with the device's random numbers.
            device="cpu" if node.namespace == "ingest" else devices.resolve(self.config.device),
            run_id=self.run_id,
        )

    def _stamp(self, name: str, entry: AbstractDataset) -> Any:
        """For an input with no lineage, something that changes whenever it may have."""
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
        for own in outcome.made:
            self.known[own.entry] = own
            self._entry(own.entry).pin(own.version)
        self.outcomes.append(outcome)
        for watcher in self.watchers:
            watcher.node_finished(outcome)

    def _entry(self, name: str) -> ArtifactDataset:
        entry = self.preflight.catalog[name]
        if not isinstance(entry, ArtifactDataset):
            raise TypeError(f"{name} needs a catalog entry of one of the types in recause.workflow.datasets.")
        return entry


def run_together(schedules: Sequence[Schedule]) -> None:
    """On the same workers. A later one gets those that the earlier ones leave idle."""
    while not all(own.is_finished for own in schedules):
        if any(own.collect_one() for own in schedules):
            continue
        running = [future for own in schedules for future in own.running]
        if not (len(running) < schedules[0].workers.slots() and any(own.take_one() for own in schedules)):
            wait(running, return_when=FIRST_COMPLETED)
