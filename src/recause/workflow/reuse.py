"""Finding a job's artifacts among those of earlier runs."""

from recause.errors import RecauseError
from recause.workflow.datasets import RECORD, ArtifactDataset
from recause.workflow.jobs import Job
from recause.workflow.lineage import ArtifactVersion
from recause.workflow.records import Record


def reuse(job: Job) -> tuple[list[ArtifactVersion], Record] | None:
    """Return the job's outputs and their record from an earlier run, or None unless all are stored and whole."""
    recipe, found = job.recipe, []
    for name, entry in job.outputs.items():
        if not (match := _find(name, entry, recipe)):
            return None
        found.append(match)
    if len({artifact.lineage.fingerprints[artifact.entry] for artifact, _ in found}) > 1:
        return None  # a raw file changed while one of them was read
    return [_bring_forward(job, artifact) for artifact, _ in found], found[0][1]


def _find(name: str, entry: ArtifactDataset, recipe: str) -> tuple[ArtifactVersion, Record] | None:
    for version, manifest in entry.manifests():
        if manifest.recipe == recipe:
            try:
                with entry.opened(version) as path:
                    record = path.with_name(RECORD).read_bytes() if RECORD in manifest.files else "{}"
            except RecauseError:  # damaged, or left out
                continue
            return ArtifactVersion(name, version, manifest), Record.model_validate_json(record)
    return None


def _bring_forward(job: Job, artifact: ArtifactVersion) -> ArtifactVersion:
    """Copy a reused artifact into this run's version, unless it is already the newest.

    Later runs and notebooks read the newest version. Tables and figures are always copied.
    """
    entry = job.outputs[artifact.entry]
    if artifact.version == entry.store.versions()[0] and not entry.is_reported:
        return artifact
    manifest = artifact.manifest.model_copy(update={"read": job.read})
    entry.save_copy(artifact.version, manifest)
    return ArtifactVersion(artifact.entry, job.run_id, manifest)
