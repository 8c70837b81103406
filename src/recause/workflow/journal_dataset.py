"""The catalog's entry for Optuna's finished trials, from which `tune` resumes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from kedro.io import AbstractDataset, DatasetError
from optuna.storages import BaseStorage, JournalStorage
from optuna.storages.journal import JournalFileBackend

from recause.workflow.lineage import code_hash


class JournalDataset(AbstractDataset[None, Callable[[str], BaseStorage]]):
    """Loads a function from a name to its storage. Trials made by other code than ours are never resumed."""

    def __init__(self, *, path: str, metadata: dict[str, Any] | None = None) -> None:
        self._path, self.metadata = Path(path), metadata

    def load(self) -> Callable[[str], BaseStorage]:
        self._path.mkdir(parents=True, exist_ok=True)
        return lambda name: JournalStorage(JournalFileBackend(str(self._path / f"{name}-{code_hash()[:8]}.jsonl")))

    def save(self, data: None) -> None:
        raise DatasetError("Optuna writes its journal itself.")

    def _describe(self) -> dict[str, Any]:
        return {"filepath": self._path}
