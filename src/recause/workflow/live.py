"""Which runs of a workspace are alive. Each holds a file lock, which the system frees however the process ends."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from kedro.io.core import generate_timestamp
from pydantic import BaseModel, ValidationError

from recause.errors import RecauseError
from recause.workflow.versions import store_at

FOLDER = "data/.runs"


class CleanupRecord(BaseModel):
    """What to clean up if a run dies: its half-written versions and its open MLflow runs."""

    version: str
    workspace: Path
    shelves: list[str]  # the address of each output's `VersionStore`; the key is as stored
    store: str  # MLflow's
    token: str  # tags its MLflow runs

    @property
    def _path(self) -> Path:
        return self.workspace / FOLDER / f"{self.version}.json"

    def save(self) -> None:
        self._path.write_text(self.model_dump_json(), encoding="utf-8")

    def discard_unfinished(self) -> None:
        """Delete the files that the run left half-written."""
        for url in self.shelves:
            store_at(url).discard_unfinished(self.version)

    def delete(self) -> None:
        self._path.unlink(missing_ok=True)


def _gate(workspace: Path) -> FileLock:
    """Return the lock to hold while any run's lock is made, tested or deleted."""
    (workspace / FOLDER).mkdir(parents=True, exist_ok=True)
    return FileLock(workspace / FOLDER / "gate")


def _live(workspace: Path) -> set[str]:
    """Return the versions of the runs that are alive, and delete the lock files of the others."""
    versions = set()
    for path in (workspace / FOLDER).glob("*.lock"):
        try:
            with FileLock(path, blocking=False):
                pass
            path.unlink(missing_ok=True)
        except Timeout:
            versions.add(path.stem)
    return versions


@contextmanager
def living(workspace: Path, version: str) -> Iterator[str]:
    """Hold a run's lock during the block, and yield the run's version.

    That is later than `version` if another run began in the same millisecond.
    """
    with _gate(workspace):
        taken = _live(workspace)
        while version in taken:
            version = generate_timestamp()
        lock = FileLock(workspace / FOLDER / f"{version}.lock")
        lock.acquire()
    try:
        yield version
    finally:
        lock.release()


def cleanup_records(workspace: Path) -> Iterable[CleanupRecord]:
    """Return the cleanup records of this workspace's dead runs. Damaged and copied ones are deleted."""
    records = []
    with _gate(workspace):
        live = _live(workspace)
        for path in (workspace / FOLDER).glob("*.json"):
            if path.stem not in live:
                with suppress(ValidationError, FileNotFoundError):  # it died while writing this, its first act
                    record = CleanupRecord.model_validate_json(path.read_bytes())
                    if record.workspace == workspace:  # else it was copied here, and its run may live
                        records.append(record)
                        continue
                path.unlink(missing_ok=True)
    return records


@contextmanager
def without_runs(workspace: Path) -> Iterator[None]:
    """Make new runs wait until the block ends. Raise if a run is already alive."""
    with _gate(workspace):
        if live := _live(workspace):
            raise RecauseError(f"Run {min(live)} is still going, and may read any version. Try again when it ends.")
        yield
