"""What happens around each node: lineage, tracking and progress."""

from typing import Any

from kedro.framework.hooks import hook_impl
from kedro.pipeline import Node
from pydantic import BaseModel

from recause.data.sources.files import SourceFiles
from recause.reports.page import Report
from recause.workflow.datasets import ArtifactDataset
from recause.workflow.lineage import Lineage
from recause.workflow.preflight import Preflight
from recause.workflow.progress import RunProgress
from recause.workflow.tracking import Finished, Tracker


class NodeHooks:
    """For one run. `known` starts as the version and lineage of each stored input."""

    def __init__(
        self,
        preflight: Preflight,
        known: dict[str, tuple[str, Lineage]],
        tracker: Tracker,
        progress: RunProgress,
    ) -> None:
        self._preflight, self._known, self._tracker, self._progress = preflight, known, tracker, progress
        self._node: Node | None = None
        self.report: Report | None = None

    @hook_impl
    def before_dataset_loaded(self, node: Node) -> None:
        self._start(node)

    @hook_impl
    def before_node_run(self, node: Node, inputs: dict[str, Any]) -> None:
        self._start(node)
        self._inputs = inputs
        self._parameters = {
            name.removeprefix("params:"): value.model_dump() if isinstance(value, BaseModel) else value
            for name, value in inputs.items()
            if name.startswith("params:")
        }
        self._lineage = self._preflight.require_agreement({n: self._known[n] for n in inputs if n in self._known})

    @hook_impl
    def after_node_run(self, node: Node, outputs: dict[str, Any]) -> None:
        files = {
            name: digest
            for source in self._inputs.values()
            if isinstance(source, SourceFiles)
            for name, digest in source.hashes.items()
        }
        self._outputs = outputs
        self._lineage = self._lineage.extended(node.name, outputs, self._parameters, files)
        for name in outputs:
            entry, alone = self._entry(name), Lineage(fingerprints={name: self._lineage.fingerprints[name]})
            entry.next_lineage = alone if entry.optional else self._lineage

    @hook_impl
    def after_dataset_saved(self, dataset_name: str, data: Any, node: Node) -> None:
        entry = self._entry(dataset_name)
        self._known[dataset_name] = str(entry.resolve_save_version()), entry.next_lineage
        if "08_reporting" in entry.path.parts:
            self._tracker.attach(entry.path)
        if isinstance(data, Report):
            self.report = data
        if all(name in self._known for name in node.outputs):
            versions = {name: version for name, (version, _) in self._known.items()}
            self._tracker.node_finished(
                Finished(self._inputs, self._outputs, self._parameters, versions, self._lineage)
            )
            self._progress.node_finished(node)

    def _start(self, node: Node) -> None:
        if node is not self._node:
            self._node = node
            self._progress.node_started(node)
            self._tracker.node_started(node)

    def _entry(self, name: str) -> ArtifactDataset:
        entry = self._preflight.catalog[name]
        if not isinstance(entry, ArtifactDataset):
            raise TypeError(f"{name} needs a catalog entry of one of the types in recause.workflow.datasets.")
        return entry
