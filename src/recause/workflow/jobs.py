"""One node's work, with all that it takes to do it in this process or in another."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from time import perf_counter
from typing import Any

import torch
from kedro.framework.hooks import _create_hook_manager, hook_impl
from kedro.framework.hooks.manager import _register_hooks
from kedro.framework.project import settings
from kedro.io import AbstractDataset, DataCatalog
from kedro.pipeline import Node
from kedro.runner import Task
from pluggy import PluginManager
from threadpoolctl import ThreadpoolController

from recause.devices import computing_on
from recause.errors import RecauseError
from recause.reports.page import Report
from recause.workflow.code import code_hash, platform_hash
from recause.workflow.datasets import ArtifactDataset, StoredDataset
from recause.workflow.failures import unwrapped
from recause.workflow.lineage import Lineage, Manifest, digest
from recause.workflow.records import Record, record_node

_ONE_AT_A_TIME = threading.Lock()  # torch's thread count and default generator belong to the whole process


@dataclass(frozen=True)
class Done:
    """The result of a job: how long it took, what to log in MLflow, and the report if it made one."""

    seconds: float
    record: Record
    report: Report | None = None


@dataclass(frozen=True)
class Job:
    """A node with its datasets, lineage and execution settings. It can be sent to another process."""

    node: Node
    inputs: dict[str, AbstractDataset]
    outputs: dict[str, ArtifactDataset]
    parameters: dict[str, Any]
    read: dict[str, str]  # the version of each stored input
    lineage: Lineage  # of the inputs together
    stamps: dict[str, Any]  # of its raw inputs, which have no lineage
    code: str  # all of it, which a worker must share
    threads: int
    device: str
    run_id: str

    @cached_property
    def recipe(self) -> str:
        """A hash that is equal for jobs that would make the same artifacts."""
        return self._digest(self.stamps)

    def manifest(self, entry: str, fingerprint: str) -> Manifest:
        """Build the manifest of one of this job's outputs."""
        lineage = self.lineage.extended(self.outputs, fingerprint)
        if self.outputs[entry].optional:
            lineage = Lineage(fingerprints={entry: fingerprint})
        return Manifest(entry=entry, recipe=self.recipe, read=self.read, lineage=lineage)

    def fingerprint(self, made: dict[str, Any]) -> str:
        """Return the hash that identifies the outputs `made` in a lineage.

        It is the recipe, except that raw files count by what was read from them. So moving or touching one retrains
        nothing.
        """
        if not self.stamps:
            return self.recipe
        return self._digest({name: self.outputs[name].digest(data) for name, data in made.items()})

    def _digest(self, raw: dict[str, Any]) -> str:
        node, ancestors = self.node, sorted(self.lineage.fingerprints.items())
        kinds = [
            dataset.kind for dataset in (self.inputs | self.outputs).values() if isinstance(dataset, StoredDataset)
        ]
        wiring = node.name, node.func, node.inputs, node.outputs, kinds
        return digest(wiring, self.parameters, ancestors, raw, platform_hash(), self.threads, self.device)

    def run(self, hook_manager: PluginManager | None = None) -> Done:
        """Run the node and save its outputs. A worker passes no `hook_manager`, and gets the project's hooks."""
        if self.code != code_hash():
            raise RecauseError("A worker has other versions of recause, Python or its libraries than this process.")
        hook_manager, hooks = hook_manager or _project_hooks(), _JobHooks(self)
        catalog = DataCatalog({**self.inputs, **self.outputs})
        with _ONE_AT_A_TIME, _threads(self.threads), computing_on(self.device):
            started = perf_counter()
            hook_manager.register(hooks)
            try:
                Task(self.node, catalog, is_async=False, hook_manager=hook_manager, run_id=self.run_id).execute()
            except Exception as error:
                raise unwrapped(error)  # noqa: B904, since a cause does not survive the trip from a worker
            finally:
                hook_manager.unregister(hooks)
                for entry in self.inputs.values():
                    entry.release()
            return Done(perf_counter() - started, hooks.record, hooks.report)


class _JobHooks:
    def __init__(self, job: Job) -> None:
        self._job = job

    @hook_impl
    def after_node_run(self, inputs: dict[str, Any], outputs: dict[str, Any]) -> None:
        job, fingerprint = self._job, self._job.fingerprint(outputs)
        self.record = record_node(job.parameters, inputs, outputs)
        self.report = next((data for data in outputs.values() if isinstance(data, Report)), None)
        for name, entry in job.outputs.items():
            entry.next_manifest = job.manifest(name, fingerprint)
            entry.next_record = "" if self.record == Record() else self.record.model_dump_json()


@cache
def _project_hooks() -> PluginManager:
    """Build a worker's hook manager from the hooks in settings.py.

    Plugins are left out: kedro-viz's can only watch a sequential run.
    """
    settings.configure("recause.settings")
    manager = _create_hook_manager()
    _register_hooks(manager, settings.HOOKS)
    return manager


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def _threads(count: int) -> Iterator[None]:
    """Use `count` threads in torch and the other numeric libraries during the block.

    Long sums are split among threads, so their rounding depends on the count.
    """
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        with _thread_pools().limit(limits=count):
            yield
    finally:
        torch.set_num_threads(before)
