"""The versions that a catalog holds, and which of them nothing needs."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from recause.errors import RecauseError, suggest
from recause.workflow.lineage import Manifest
from recause.workflow.registry import registered_versions
from recause.workflow.store import open_store
from recause.workflow.versions import MANIFEST, VersionStore, file_system, store_at


@dataclass(frozen=True)
class StoredVersion:
    """One version of one entry."""

    store: VersionStore
    version: str
    manifest: Manifest  # blank if it is damaged, or was saved from outside a run
    size: int
    registered: list[str]

    @property
    def dataset(self) -> str:
        return self.manifest.entry.partition(".")[0]


def stored_versions(workspace: Path, storage: str) -> list[StoredVersion]:
    """List every version of every entry under `storage`, newest first."""
    files, root = file_system(storage if "://" in storage else str(workspace / Path(storage).expanduser()))
    found = {PurePosixPath(path): info["size"] for path, info in files.find(root, detail=True).items()}
    folders = {path.parent for path in found if path.name == MANIFEST and path.parent.match("????-??-??T*Z")}
    sizes: Counter[PurePosixPath] = Counter()
    for path, size in found.items():
        sizes.update({folder: size for folder in path.parents if folder in folders})

    registered: dict[tuple[str | None, str | None], list[str]] = {}
    for model in registered_versions(open_store(workspace)) if folders else []:
        key = model.tags.get("catalog_entry"), model.tags.get("catalog_version")
        registered.setdefault(key, []).append(f"{model.name.rpartition('-')[2]}/{model.version}")

    stored = []
    for folder in sorted(folders, key=lambda folder: (folder.name, folder), reverse=True):
        store, version = store_at(files.unstrip_protocol(str(folder.parent))), folder.name
        try:
            manifest = Manifest.read_from(store, version)
        except ValueError:
            manifest = Manifest()
        stored.append(
            StoredVersion(store, version, manifest, sizes[folder], registered.get((manifest.entry, version), []))
        )
    return stored


def by_run(stored: Iterable[StoredVersion]) -> dict[tuple[str, str], list[StoredVersion]]:
    """Group stored versions by the run that wrote them, keyed by (version, data set)."""
    runs: dict[tuple[str, str], list[StoredVersion]] = {}
    for artifact in stored:
        runs.setdefault((artifact.version, artifact.dataset), []).append(artifact)
    return runs


def unneeded_versions(workspace: Path, storage: str, keep: int, named: Collection[str]) -> list[StoredVersion]:
    """Return the versions that can be deleted.

    Kept are the newest `keep` runs of each data set, the `named` versions, each entry's newest version, registered
    models, all that these were made from, and any version whose manifest is not understood.

    Results come before their inputs, so a deletion cut short leaves no result without them.
    """
    stored = [artifact for artifact in stored_versions(workspace, storage) if artifact.manifest.entry]
    versions = {artifact.version for artifact in stored}
    if unknown := sorted(set(named) - versions):
        raise RecauseError(f"There is no version {unknown[0]}. {suggest(unknown[0], versions) if versions else ''}")

    runs: Counter[str] = Counter()
    newest = {artifact.manifest.entry: artifact.version for artifact in reversed(stored)}
    wanted = [
        *newest.items(),
        *((artifact.manifest.entry, artifact.version) for artifact in stored if artifact.registered),
    ]
    for (version, dataset), entries in by_run(stored).items():
        runs[dataset] += 1
        if runs[dataset] <= keep or version in named:
            wanted += [(artifact.manifest.entry, version) for artifact in entries]

    unneeded = {(artifact.manifest.entry, artifact.version): artifact for artifact in stored}
    while wanted:
        if kept := unneeded.pop(wanted.pop(), None):
            wanted += kept.manifest.read.items()
    return sorted(
        unneeded.values(),
        key=lambda artifact: (artifact.version, len(artifact.manifest.lineage.fingerprints)),
        reverse=True,
    )


def unfinished_trainings(workspace: Path) -> list[Path]:
    """Return the folder of each training that left checkpoints. While no run is going, these are all abandoned."""
    return sorted(path for path in workspace.glob("data/06_models/*/*/*/checkpoints/*") if path.is_dir())
