"""The catalog's entry for an unfinished training, from which the next run resumes."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic, time_ns
from typing import Any

import torch
from kedro.io import AbstractDataset, DatasetError
from kedro_datasets._typing import TablePreview

from recause import devices
from recause.errors import RecauseError
from recause.planning.training import Checkpoint, CheckpointStore
from recause.storage import Stored
from recause.workflow.code import code_hash


class CheckpointDataset(AbstractDataset[None, CheckpointStore]):
    """A catalog entry that holds the checkpoints of an unfinished training.

    It loads a function from a training's inputs to its checkpoints. The node confirms the entry once its output is
    stored, which deletes them.
    """

    def __init__(self, *, path: str, every_seconds: float, metadata: dict[str, Any] | None = None) -> None:
        self._path, self._every_seconds, self.metadata = Path(path), every_seconds, metadata
        self._opened: _Checkpoints | None = None

    def load(self) -> CheckpointStore:
        def open_for(*inputs: Any) -> _Checkpoints:
            self._opened = _Checkpoints(self._path, inputs, self._every_seconds)
            return self._opened

        return open_for

    def save(self, data: None) -> None:
        raise DatasetError("A training writes its checkpoints itself.")

    def confirm(self) -> None:
        if self._opened:
            self._opened.remove()
        self._opened = None

    def preview(self) -> TablePreview:
        trainings = [[path.name] for path in sorted(self._path.glob("*"))] or [["None"]]
        return TablePreview({"index": list(range(len(trainings))), "columns": ["unfinished"], "data": trainings})

    def _describe(self) -> dict[str, Any]:
        return {"filepath": self._path}


class _Checkpoints:
    """The checkpoints of one training. It writes and hashes nothing until one is due, or any is found on disk."""

    def __init__(self, root: Path, inputs: tuple[Any, ...], every_seconds: float) -> None:
        self._root, self._inputs, self._every_seconds = root, inputs, every_seconds
        self._due = monotonic() + every_seconds

    def latest(self) -> Checkpoint | None:
        """Return the newest checkpoint that can be read, if any."""
        for path in self._stored():
            with suppress(RecauseError):  # a damaged one only costs time
                return Checkpoint.read(path)
        return None

    def offer(self, make: Callable[[], Checkpoint]) -> None:
        """If a checkpoint is due, call `make` and store the result in place of the earlier ones."""
        if monotonic() < self._due:
            return
        earlier = self._stored()
        self._folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".unfinished-", dir=self._folder) as scratch:
            make().write(Path(scratch, "new"))
            Path(scratch, "new").rename(self._folder / str(time_ns()))
        for path in earlier:
            shutil.rmtree(path, ignore_errors=True)
        self._due = monotonic() + self._every_seconds

    def remove(self) -> None:
        """Delete this training's checkpoints.

        Those of other inputs stay, so that a quick trial does not cost a long training its progress.
        """
        if self._root.exists():
            shutil.rmtree(self._folder, ignore_errors=True)
            with suppress(OSError):
                self._root.rmdir()

    def _stored(self) -> list[Path]:
        return sorted(self._folder.glob("[0-9]*"), reverse=True) if self._root.exists() else []

    @cached_property
    def _folder(self) -> Path:
        """This training's folder, named by a hash of the inputs' contents, our code, the threads and the device."""
        digest = sha256(f"{code_hash()} {torch.get_num_threads()} {devices.current()}".encode())
        for value in self._inputs:
            digest.update(_contents(value) if isinstance(value, Stored) else repr(value).encode())
        return self._root / digest.hexdigest()[:16]


def _contents(value: Stored) -> bytes:
    with TemporaryDirectory() as scratch:
        value.write(Path(scratch, "value"))
        return b"".join(path.read_bytes() for path in sorted(Path(scratch, "value").iterdir()))
