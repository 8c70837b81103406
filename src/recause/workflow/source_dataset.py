"""The catalog's entry for a publisher's files."""

from pathlib import Path
from typing import Any

from kedro.io import AbstractDataset, DatasetError

from recause.data.sources.files import SourceFiles
from recause.errors import RecauseError


class SourceDataset(AbstractDataset[None, SourceFiles]):
    """The folder or archive that the `source` parameter names. `advice` says how to get it.

    With `optional_file`, the entry stands for that one file, and a run leaves out what needs it if it is missing.
    """

    def __init__(
        self,
        *,
        source: str | None,
        advice: str,
        optional_file: str | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self._source, self.advice, self.optional_file, self.metadata = source, advice, optional_file, metadata

    def files(self) -> SourceFiles:
        if self._source is None:
            raise RecauseError(f"No source was given. {self.advice}")
        return SourceFiles(Path(self._source).expanduser())

    def is_lacking(self) -> bool:
        return self.optional_file is not None and not self.files().has(self.optional_file)

    def load(self) -> SourceFiles:
        return self.files()

    def save(self, data: None) -> None:
        raise DatasetError("A source is read-only.")

    def _describe(self) -> dict[str, Any]:
        return {"filepath": self._source}
