"""Before any node runs: settle which nodes run, and which stored versions they read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from kedro.io import CatalogProtocol, DatasetError
from kedro.pipeline import Pipeline

from recause.errors import RecauseError, suggest
from recause.workflow.datasets import ArtifactDataset
from recause.workflow.lineage import ArtifactVersion, Lineage, flatten
from recause.workflow.source_dataset import SourceDataset


@dataclass(frozen=True)
class Preflight:
    """Checks a run's inputs against the catalog, and chooses their versions."""

    catalog: CatalogProtocol
    pipelines: Mapping[str, Pipeline]  # all that are registered, in order

    @property
    def _everything(self) -> Pipeline:
        return Pipeline(pipeline for name, pipeline in self.pipelines.items() if name != "__default__")

    def maker(self, entry: str) -> str:
        """Return the name of the pipeline that writes an entry."""
        makers = (name for name, pipeline in self.pipelines.items() if entry in pipeline.all_outputs())
        return next((name for name in makers if name != "__default__"), "ingest")

    def fetch_sources(self, pipeline: Pipeline) -> tuple[Pipeline, list[str]]:
        """Find or download the raw files, and return the pipeline to run with any notices.

        Nodes that need a missing optional file are left out, with a notice.
        """
        entries = {name: self.catalog.get(name) for name in sorted(pipeline.inputs())}
        sources = {name: entry for name, entry in entries.items() if isinstance(entry, SourceDataset)}
        notices = []
        for name, source in sorted(sources.items(), key=lambda pair: pair[1].optional):
            try:
                source.load()
            except DatasetError as error:
                if not source.optional:
                    raise
                needing = {self.maker(entry) for entry in self._everything.from_inputs(name).all_outputs()}
                notices.append(f"{', '.join(sorted(needing - {'ingest', 'studies'}))} cannot run: {error.__cause__}")
                pipeline -= pipeline.from_inputs(name)
        return pipeline, notices

    def without_pinned_makers(self, pipeline: Pipeline, pinned: Mapping[str, str]) -> Pipeline:
        """Drop the nodes that would make an entry pinned by --load-versions again, or anything that it came from."""
        if made := set(pinned) & pipeline.all_outputs():
            pipeline -= pipeline.to_outputs(*made)
        for name in pinned:
            if name not in pipeline.all_inputs() or not isinstance(self.catalog.get(name), ArtifactDataset):
                stored = [
                    entry for entry in pipeline.all_inputs() if isinstance(self.catalog.get(entry), ArtifactDataset)
                ]
                raise RecauseError(
                    f"--load-versions names '{name}', which this run does not read. {suggest(name, stored)}"
                )
        return pipeline

    def pin_inputs(self, pipeline: Pipeline, pinned: Mapping[str, str]) -> dict[str, ArtifactVersion]:
        """Fix each stored input's version: as pinned, or else the newest that agrees with what is pinned."""
        entries = {name: self.catalog.get(name) for name in sorted(pipeline.inputs() | set(pinned))}
        stored = {name: entry for name, entry in entries.items() if isinstance(entry, ArtifactDataset)}
        stored = {name: entry for name, entry in stored.items() if name in pinned or not entry.skip_if_absent()}
        versions = {name: entry.list_versions(full_path=False) for name, entry in stored.items()}
        if missing := [name for name in stored if not versions[name]]:
            raise RecauseError(f"{missing[0]} is not stored yet. Run first: {self._command(missing)}")
        for name, version in pinned.items():
            if version not in versions[name]:
                raise RecauseError(f"{name} has no version {version}. The latest are {', '.join(versions[name][:3])}.")
        wanted = Lineage.merged(stored[name].manifest(version).lineage for name, version in pinned.items())

        chosen = {}
        for name, entry in stored.items():
            allowed = [pinned[name]] if name in pinned else versions[name]
            options = (ArtifactVersion(name, version, entry.manifest(version)) for version in allowed)
            agreeing = next((option for option in options if not option.lineage.conflict(wanted)), None)
            if agreeing is None:
                raise RecauseError(f"No stored version of {name} agrees with all that --load-versions names.")
            chosen[name] = agreeing
            entry.pin(agreeing.version)
        self.require_agreement(chosen.values())
        return chosen

    def require_agreement(self, inputs: Iterable[ArtifactVersion]) -> Lineage:
        """Merge the inputs' lineages. If two conflict, raise an error that names the older as out of date."""
        whole = Lineage()
        for artifact in sorted(inputs, key=lambda artifact: artifact.version, reverse=True):
            if changed := artifact.lineage.conflict(whole):
                raise RecauseError(
                    f"{artifact.entry} is out of date: {changed} has changed since it was made. "
                    f"Run again: --pipelines {self.maker(artifact.entry)}"
                )
            whole = Lineage.merged([whole, artifact.lineage])
        return whole

    def _command(self, missing: list[str]) -> str:
        """Return the --pipelines option that makes the `missing` entries, and whatever they in turn lack."""
        upstream = self._everything.to_outputs(*missing).all_outputs()
        needed = {self.maker(name) for name in upstream if not self.catalog.exists(name)} - {"tune"}
        return f"--pipelines {','.join(name for name in self.pipelines if name in needed)}"


def require_same_parameters(given: Mapping[str, Any], parameters: Mapping[str, Any], stored: Lineage) -> None:
    """Raise if --params sets a value that a stored input was not made with, since it would be silently overruled."""
    now, then = dict(flatten(parameters)), dict(flatten(stored.parameters))
    for key, _ in flatten(given):
        used = any(f"{key}.".startswith(f"{group}.") for group in stored.parameters)
        if used and key in now and then.get(key, "the default") != now[key]:
            raise RecauseError(
                f"--params sets {key}={now[key]}, but the stored inputs were made with {then.get(key, 'the default')}. "
                "Add the earlier pipelines to this run."
            )
