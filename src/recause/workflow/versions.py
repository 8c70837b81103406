"""Where an entry's versions are kept: in a folder, or in an object store."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from fsspec import AbstractFileSystem, url_to_fs
from fsspec.implementations.local import LocalFileSystem

from recause.errors import RecauseError

MANIFEST = "lineage.json"
_UNFINISHED = ".unfinished-"


class VersionStore(ABC):
    """The stored versions of one catalog entry.

    A version exists once its `MANIFEST` file does, and all its other files are there by then.
    """

    def __init__(self, url: str, files: AbstractFileSystem, path: str) -> None:
        self.url, self._files, self.path = url, files, path

    @abstractmethod
    def versions(self) -> list[str]:
        """List the complete versions, newest first."""

    def has(self, version: str) -> bool:
        return bool(self._files.isfile(f"{self.path}/{version}/{MANIFEST}"))

    def manifest(self, version: str) -> bytes:
        return self._files.cat_file(f"{self.path}/{version}/{MANIFEST}")

    @abstractmethod
    def open(self, version: str) -> AbstractContextManager[Path]:
        """Provide a version as a local folder."""

    @abstractmethod
    def scratch(self, version: str) -> AbstractContextManager[Path]:
        """Provide an empty local folder to fill and then publish."""

    @abstractmethod
    def publish(self, folder: Path, version: str) -> None: ...

    @abstractmethod
    def discard_unfinished(self, version: str) -> None:
        """Delete what a run that has ended left half-written."""

    def remove(self, version: str) -> None:
        """Delete a version. Its manifest goes first, so a partly deleted version is never read."""
        self._files.rm_file(f"{self.path}/{version}/{MANIFEST}")
        with suppress(FileNotFoundError):  # an object store has no empty folders
            self._files.rm(f"{self.path}/{version}", recursive=True)


class FolderStore(VersionStore):
    """Versions in a local folder. Each is written to a temporary folder, and renamed into place."""

    def versions(self) -> list[str]:
        return sorted((path.parent.name for path in Path(self.path).glob(f"*/{MANIFEST}")), reverse=True)

    def open(self, version: str) -> AbstractContextManager[Path]:
        return nullcontext(Path(self.path, version))

    @contextmanager
    def scratch(self, version: str) -> Iterator[Path]:
        Path(self.path).mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=f"{_UNFINISHED}{version}-", dir=self.path) as aside:
            Path(aside, "version").mkdir()
            yield Path(aside, "version")

    def publish(self, folder: Path, version: str) -> None:
        folder.rename(Path(self.path, version))

    def discard_unfinished(self, version: str) -> None:
        for folder in Path(self.path).glob(f"{_UNFINISHED}{version}-*"):
            shutil.rmtree(folder, ignore_errors=True)


class ObjectStore(VersionStore):
    """Versions in an object store, such as S3.

    It cannot rename a folder, but each object appears whole. So the manifest is uploaded last.
    """

    def versions(self) -> list[str]:
        paths = (PurePosixPath(path) for path in self._files.find(self.path))
        return sorted((path.parent.name for path in paths if path.name == MANIFEST), reverse=True)

    @contextmanager
    def open(self, version: str) -> Iterator[Path]:
        with TemporaryDirectory() as folder:
            self._files.get(f"{self.path}/{version}/", folder, recursive=True)
            yield Path(folder)

    @contextmanager
    def scratch(self, version: str) -> Iterator[Path]:
        with TemporaryDirectory() as folder:
            yield Path(folder)

    def publish(self, folder: Path, version: str) -> None:
        files = (path for path in folder.rglob("*") if path.is_file())
        for path in sorted(files, key=lambda path: path == folder / MANIFEST):
            self._files.put_file(str(path), f"{self.path}/{version}/{path.relative_to(folder).as_posix()}")

    def discard_unfinished(self, version: str) -> None:
        if not self.has(version) and (files := self._files.find(f"{self.path}/{version}")):
            self._files.rm(files)


def file_system(url: str) -> tuple[AbstractFileSystem, str]:
    """Return the fsspec file system of a path or URL, and the path within it."""
    try:
        return url_to_fs(url, use_listings_cache=False)  # other processes write there too
    except (ImportError, ValueError) as error:
        raise RecauseError(f"Cannot use the storage at {url}: {error}") from error


def require_reachable(url: str) -> None:
    """Raise if `url` is remote and cannot be written to. It touches nothing above `url`, where a role may not look."""
    files, path = file_system(url)
    if not isinstance(files, LocalFileSystem):
        probe = f"{path.rstrip('/')}/.reachable"
        try:
            files.pipe_file(probe, b"")
        except Exception as error:  # each store's client has errors of its own
            raise RecauseError(f"Cannot use the storage at {url}: {error}") from error
        with suppress(OSError):  # a run needs no right to delete
            files.rm_file(probe)


def store_at(url: str) -> VersionStore:
    """Return a `FolderStore` for a local path, or else an `ObjectStore`."""
    files, path = file_system(url)
    return (FolderStore if isinstance(files, LocalFileSystem) else ObjectStore)(url, files, path)
