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
    """What to tidy up after a run."""

    version: str
    workspace: Path
    shelves: list[str]  # the address of each output's `VersionStore`; the key is as stored
    store: str  # MLflow's
    token: str  # tags its MLflow runs

    @property
    def _path(self) -> Path:
        return self.workspace / FOLDER / f"{self.version}.json"

    def deposit(self) -> None:
        self._path.write_text(self.model_dump_json(), encoding="utf-8")

    def discard_unfinished(self) -> None:
        for url in self.shelves:
            store_at(url).discard_unfinished(self.version)

    def withdraw(self) -> None:
        self._path.unlink(missing_ok=True)


def _gate(workspace: Path) -> FileLock:
    """Held while a run's lock is made, tested or deleted."""
    (workspace / FOLDER).mkdir(parents=True, exist_ok=True)
    return FileLock(workspace / FOLDER / "gate")


def _live(workspace: Path) -> set[str]:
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
    """Be a live run. Gives its version, which is a later one if another run began in the same millisecond."""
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
    wills = []
    with _gate(workspace):
        live = _live(workspace)
        for path in (workspace / FOLDER).glob("*.json"):
            if path.stem not in live:
                with suppress(ValidationError, FileNotFoundError):  # it died while writing this, its first act
                    will = CleanupRecord.model_validate_json(path.read_bytes())
                    if will.workspace == workspace:  # else it was copied here, and its run may live
                        wills.append(will)
                        continue
                path.unlink(missing_ok=True)
    return wills


@contextmanager
def without_runs(workspace: Path) -> Iterator[None]:
    """Refuses if a run is alive. New ones wait."""
    with _gate(workspace):
        if live := _live(workspace):
            raise RecauseError(f"Run {min(live)} is still going, and may read any version. Try again when it ends.")
        yield
