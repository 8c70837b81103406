"""The catalog's entry for Optuna's finished trials, from which `tune` resumes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock
from kedro.io import AbstractDataset, DatasetError
from optuna.storages import BaseStorage, JournalStorage
from optuna.storages.journal import JournalFileBackend

from recause.workflow.code import code_hash


class JournalDataset(AbstractDataset[None, Callable[[str], BaseStorage]]):
    """Loads a function from a name to its storage. Trials made by other code than ours are never resumed.

    A node has its journal to itself until this is released, since two searches that took turns would repeat trials.
    """

    def __init__(self, *, path: str, metadata: dict[str, Any] | None = None) -> None:
        self._path, self.metadata = Path(path), metadata
        self._held: tuple[FileLock, ...] = ()

    def load(self) -> Callable[[str], BaseStorage]:
        return self._open

    def _open(self, name: str) -> BaseStorage:
        self._path.mkdir(parents=True, exist_ok=True)
        path = self._path / f"{name}-{code_hash()[:8]}.jsonl"
        lock = FileLock(path.with_suffix(".lock"))
        lock.acquire()
        self._held += (lock,)
        with path.open("a+b") as journal:  # Optuna would append to a cut-off line, and then refuse the whole file
            journal.truncate(path.read_bytes().rfind(b"\n") + 1)
        # Optuna's own lock is a file that outlives a killed process.
        return JournalStorage(JournalFileBackend(str(path), lock_obj=lock))  # type: ignore[arg-type]

    def _release(self) -> None:
        for lock in self._held:
            lock.release()
        self._held = ()

    def save(self, data: None) -> None:
        raise DatasetError("Optuna writes its journal itself.")

    def _describe(self) -> dict[str, Any]:
        return {"filepath": self._path}
