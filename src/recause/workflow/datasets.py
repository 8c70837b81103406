"""Catalog entries. Each version is a folder with the artifact and its manifest, which appears whole or not at all."""

import json
import re
import shutil
from abc import abstractmethod
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from kedro.io import AbstractVersionedDataset, Version
from kedro.utils import load_obj
from kedro_datasets._typing import HTMLPreview, ImagePreview, TablePreview

from recause.errors import RecauseError
from recause.reports.page import Report
from recause.storage import CONTENTS, Stored, checksums, verify
from recause.workflow.lineage import Manifest
from recause.workflow.versions import MANIFEST, store_at

RECORD = "record.json"
_PREVIEW_ROWS = 40

# Workspaces keep their own copy of the catalog, which names each class by where a release had it.
_MOVED_KINDS = {
    "data.own.frames.Origin": "data.user_log.frames.Origin",
    "evaluation.choices.Choices": "search.task.Choices",
    "evaluation.crossfit.CrossFit": "experiments.crossfit.CrossFit",
    "evaluation.crossfit.UserMetrics": "experiments.crossfit.UserMetrics",
    "evaluation.parts.Tried": "search.trials.Tried",
    "evaluation.tuning.Round": "search.tpe.Round",
    "evaluation.tuning.Tuned": "search.tpe.Tuned",
    "planning.environment.Rules": "planning.environment.EnvironmentSpec",
    "planning.play.Played": "planning.play.SessionResults",
    "planning.taobao.environment.ActionRules": "planning.taobao.environment.ActionSpec",
}


class ArtifactDataset(AbstractVersionedDataset[Any, Any]):
    """Base class of the versioned catalog entries. `filepath` is a local path, or a URL that fsspec knows."""

    optional = False
    versioned = True  # Kedro reads this, so no entry can forget to ask

    def __init__(self, *, filepath: str, version: Version, metadata: dict[str, Any] | None = None) -> None:
        self.store = store_at(filepath)
        super().__init__(PurePosixPath(self.store.path), version)
        self.metadata = metadata
        # Set by a run before each save. The record is what MLflow was told, for the runs that reuse this version.
        self.next_manifest, self.next_record = Manifest(), ""

    @abstractmethod
    def _read(self, path: Path) -> Any: ...

    @abstractmethod
    def _write(self, data: Any, path: Path) -> None: ...

    @property
    def is_reported(self) -> bool:
        """Whether this entry is in the reporting layer: a table, a figure or the report."""
        return "08_reporting" in self._filepath.parts

    @property
    def address(self) -> str:
        """The path or URL of the version that `load` reads."""
        return f"{self.store.url}/{self.resolve_load_version()}/{self._filepath.name}"

    def pin(self, version: str | None) -> None:
        """Load this version from now on, whatever another run saves meanwhile."""
        self._version = Version(version, self._version.save)  # type: ignore[union-attr]

    def skip_if_absent(self) -> bool:
        """Return whether this is an optional entry with nothing stored. It then loads as None for the whole run."""
        return False

    def manifest(self, version: str) -> Manifest:
        with self._refusing_damage(version):
            return Manifest.read_from(self.store, version)

    def manifests(self) -> Iterator[tuple[str, Manifest]]:
        """Yield each version whose manifest can be read, with that manifest, newest first."""
        for version in self.store.versions():
            try:
                yield version, self.manifest(version)
            except RecauseError:
                continue

    @contextmanager
    def opened(self, version: str | None = None) -> Iterator[Path]:
        """Yield the artifact as a local path, once its files have passed their checksums."""
        version = version or str(self.resolve_load_version())
        manifest = self.manifest(version)
        if manifest.left_out:
            raise RecauseError(f"{manifest.entry} was left out of run {version}: {manifest.left_out}")
        with self.store.open(version) as folder:
            with self._refusing_damage(version):
                verify(folder, manifest.files)
            yield folder / self._filepath.name

    def digest(self, data: Any) -> dict[str, str]:
        """Return the checksums that this value's files would have if it were saved."""
        with TemporaryDirectory() as folder:
            self._write(data, Path(folder, self._filepath.name))
            return checksums(Path(folder))

    def load(self) -> Any:
        with self.opened() as path:
            return self._read(path)

    def save(self, data: Any) -> None:
        with self._publishing(self.next_manifest) as folder:
            self._write(data, folder / self._filepath.name)
            if self.next_record:
                (folder / RECORD).write_text(self.next_record, encoding="utf-8")

    def save_copy(self, version: str, manifest: Manifest) -> None:
        """Copy an earlier version's files into this run's version."""
        with self.opened(version) as path, self._publishing(manifest) as folder:
            shutil.copytree(path.parent, folder, ignore=shutil.ignore_patterns(MANIFEST), dirs_exist_ok=True)

    def save_absence(self, manifest: Manifest) -> None:
        """Save a version with no artifact, so that later runs do not fall back on an older one."""
        with self._publishing(manifest):
            pass

    @contextmanager
    def _publishing(self, manifest: Manifest) -> Iterator[Path]:
        version = str(self.resolve_save_version())
        with self.store.scratch(version) as folder:
            yield folder
            manifest.model_copy(update={"files": checksums(folder)}).write(folder)
            if not self.store.has(version):
                self.store.publish(folder, version)
            elif not manifest.recipe or self.manifest(version).recipe != manifest.recipe:
                # With the same recipe, it was this very job's, on a worker that was then lost.
                raise RecauseError(f"{self.store.url} already has a version {version}.")
        self.pin(version)

    @contextmanager
    def _refusing_damage(self, version: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, FileNotFoundError) as error:
            cause = f"{MANIFEST} is missing." if isinstance(error, FileNotFoundError) else error
            raise RecauseError(f"Cannot open {self.store.url}/{version}: {cause}") from error

    def _get_versions(self) -> list[str]:
        return [str(self._get_versioned_path(version)) for version in self.store.versions()]

    def _exists(self) -> bool:
        return self.store.has(str(self.resolve_load_version()))

    def _describe(self) -> dict[str, Any]:
        return {"filepath": self.store.url}


class StoredDataset(ArtifactDataset):
    """An entry that holds a `Stored` value. `kind` is the dotted path of its class, under `recause`."""

    def __init__(self, *, kind: str, filepath: str, version: Version, metadata: dict[str, Any] | None = None) -> None:
        super().__init__(filepath=filepath, version=version, metadata=metadata)
        self._kind = kind

    @property
    def kind(self) -> type[Stored]:
        return load_obj(f"recause.{_MOVED_KINDS.get(self._kind, self._kind)}")

    def _read(self, path: Path) -> Stored:
        return self.kind.read(path)

    def _write(self, data: Stored, path: Path) -> None:
        data.write(path)

    def preview(self) -> TablePreview:
        """Show the value's first table or, if it has none, its fields."""
        with self.opened() as path:
            text = (path / CONTENTS).read_text(encoding="utf-8")
            if table := re.search(r'"\$table": "(.+)"', text):
                return _table_preview(pd.read_parquet(path / f"{table[1]}.parquet"))
        fields = json.loads(text)["fields"]
        return _table_preview(pd.json_normalize(fields).astype(str).melt(var_name="field"))


class OptionalDataset(StoredDataset):
    """A `StoredDataset` that loads as None if nothing is stored.

    Its lineage has no ancestors, since the node that reads it decides whether it still applies.
    """

    optional = True
    _absent = False

    def skip_if_absent(self) -> bool:
        self._absent = not self.exists()
        return self._absent

    def pin(self, version: str | None) -> None:
        super().pin(version)
        self._absent = False

    def load(self) -> Any:
        return None if self._absent else super().load()

    def preview(self) -> TablePreview:
        return super().preview() if self.exists() else _table_preview(pd.DataFrame({"note": ["Nothing is stored."]}))


class TableDataset(ArtifactDataset):
    """An entry that holds a data frame as CSV."""

    def _read(self, path: Path) -> pd.DataFrame:
        return pd.read_csv(path)

    def _write(self, data: pd.DataFrame, path: Path) -> None:
        data.to_csv(path, index=False)

    def preview(self) -> TablePreview:
        return _table_preview(self.load())


class FigureDataset(ArtifactDataset):
    """An entry that holds a PNG, saved and loaded as bytes."""

    def _read(self, path: Path) -> bytes:
        return path.read_bytes()

    def _write(self, data: bytes, path: Path) -> None:
        path.write_bytes(data)

    def preview(self) -> ImagePreview:
        return ImagePreview(b64encode(self.load()).decode())


class ReportDataset(ArtifactDataset):
    """An entry that saves a `Report` and loads its HTML."""

    def _read(self, path: Path) -> str:
        return path.read_text(encoding="utf-8")

    def _write(self, data: Report, path: Path) -> None:
        path.write_text(data.html(), encoding="utf-8")

    def preview(self) -> HTMLPreview:
        return HTMLPreview(self.load())


def _table_preview(table: pd.DataFrame) -> TablePreview:
    shown = table.head(_PREVIEW_ROWS).map(lambda value: round(value, 4) if isinstance(value, float) else value)
    return TablePreview(shown.astype(str).fillna("").to_dict(orient="split"))
