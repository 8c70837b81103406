"""Catalog entries. Each version is a folder with the artifact and its lineage, renamed into place whole."""

import json
import re
from abc import abstractmethod
from base64 import b64encode
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from kedro.io import AbstractVersionedDataset, Version
from kedro.utils import load_obj
from kedro_datasets._typing import HTMLPreview, ImagePreview, TablePreview

from recause.reports.page import Report
from recause.storage import CONTENTS, Stored
from recause.workflow.lineage import Lineage

LINEAGE = "lineage.json"
_PREVIEW_ROWS = 40


class ArtifactDataset(AbstractVersionedDataset[Any, Any]):
    optional = False
    versioned = True  # Kedro reads this, so no entry can forget to ask

    def __init__(self, *, filepath: str, version: Version, metadata: dict[str, Any] | None = None) -> None:
        super().__init__(PurePosixPath(filepath), version)
        self.metadata = metadata
        self.next_lineage = Lineage()  # set by the runner before each save

    @abstractmethod
    def _read(self, path: Path) -> Any: ...

    @abstractmethod
    def _write(self, data: Any, path: Path) -> None: ...

    @property
    def path(self) -> Path:
        return Path(self._get_load_path())

    def pin(self, version: str | None) -> None:
        """Load this version from now on, whatever another run saves meanwhile."""
        self._version = Version(version, self._version.save)  # type: ignore[union-attr]

    def skip_if_absent(self) -> bool:
        """Whether this is an optional entry with nothing stored. It then loads as None for the whole run."""
        return False

    def lineage(self, version: str) -> Lineage:
        return Lineage.model_validate_json(Path(self._filepath, version, LINEAGE).read_bytes())

    def load(self) -> Any:
        return self._read(self.path)

    def save(self, data: Any) -> None:
        target = Path(self._get_save_path())
        Path(self._filepath).mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".unfinished-", dir=self._filepath) as scratch:  # hidden from Kedro
            folder = Path(scratch, "version")
            folder.mkdir()
            self._write(data, folder / target.name)
            (folder / LINEAGE).write_text(self.next_lineage.model_dump_json(indent=1), encoding="utf-8")
            folder.rename(target.parent)
        self.pin(target.parent.name)

    def _exists(self) -> bool:
        return self.path.exists()

    def _describe(self) -> dict[str, Any]:
        return {"filepath": self._filepath}


class StoredDataset(ArtifactDataset):
    """A `Stored` value. `kind` is its class, under `recause`."""

    def __init__(self, *, kind: str, filepath: str, version: Version, metadata: dict[str, Any] | None = None) -> None:
        super().__init__(filepath=filepath, version=version, metadata=metadata)
        self._kind = kind

    def _read(self, path: Path) -> Stored:
        kind: type[Stored] = load_obj(f"recause.{self._kind}")
        return kind.read(path)

    def _write(self, data: Stored, path: Path) -> None:
        data.write(path)

    def preview(self) -> TablePreview:
        """The value's first table or, if it has none, its fields."""
        text = (self.path / CONTENTS).read_text(encoding="utf-8")
        if table := re.search(r'"\$table": "(.+)"', text):
            return _table_preview(pd.read_parquet(self.path / f"{table[1]}.parquet"))
        fields = json.loads(text)["fields"]
        return _table_preview(pd.json_normalize(fields).astype(str).melt(var_name="field"))


class OptionalDataset(StoredDataset):
    """Loads as None if nothing is stored. Its reader judges whether it still applies, so it has no ancestors."""

    optional = True
    _absent = False

    def skip_if_absent(self) -> bool:
        self._absent = not self.exists()
        return self._absent

    def load(self) -> Any:
        return None if self._absent else super().load()

    def preview(self) -> TablePreview:
        return super().preview() if self.exists() else _table_preview(pd.DataFrame({"note": ["Nothing is stored."]}))


class TableDataset(ArtifactDataset):
    def _read(self, path: Path) -> pd.DataFrame:
        return pd.read_csv(path)

    def _write(self, data: pd.DataFrame, path: Path) -> None:
        data.to_csv(path, index=False)

    def preview(self) -> TablePreview:
        return _table_preview(self.load())


class FigureDataset(ArtifactDataset):
    """A PNG's bytes."""

    def _read(self, path: Path) -> bytes:
        return path.read_bytes()

    def _write(self, data: bytes, path: Path) -> None:
        path.write_bytes(data)

    def preview(self) -> ImagePreview:
        return ImagePreview(b64encode(self.load()).decode())


class ReportDataset(ArtifactDataset):
    """Saves a `Report`, and loads its HTML."""

    def _read(self, path: Path) -> str:
        return path.read_text(encoding="utf-8")

    def _write(self, data: Report, path: Path) -> None:
        path.write_text(data.html(), encoding="utf-8")

    def preview(self) -> HTMLPreview:
        return HTMLPreview(self.load())


def _table_preview(table: pd.DataFrame) -> TablePreview:
    shown = table.head(_PREVIEW_ROWS).map(lambda value: round(value, 4) if isinstance(value, float) else value)
    return TablePreview(shown.astype(str).fillna("").to_dict(orient="split"))
