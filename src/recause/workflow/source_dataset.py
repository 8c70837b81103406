"""The catalog's entry for a publisher's files."""

import logging
import shutil
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock
from kedro.io import AbstractDataset, DatasetError

from recause.data.sources.files import SourceFiles
from recause.errors import RecauseError

_TIMEOUT_SECONDS = 20


class SourceDataset(AbstractDataset[None, SourceFiles]):
    """A read-only catalog entry for a data set's raw files.

    It loads the folder or archive that the `source` parameter names, or else `filepath`, downloaded from `url`. Nothing
    is downloaded when `source` is given. In the catalog, `parameter` may name another than `source`.

    An `optional` entry is the one file that `filepath` names. If it cannot be had, a run leaves out what needs it.
    """

    def __init__(
        self,
        *,
        source: str | None,
        filepath: str,
        url: str | None = None,
        checksum: str | None = None,
        advice: str = "",
        optional: bool = False,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self._source, self._path, self._url, self._checksum = source, Path(filepath), url, checksum
        self._advice, self.optional, self.metadata = advice, optional, metadata

    @cached_property
    def files(self) -> SourceFiles:
        """The raw files, downloaded first if need be."""
        if self._source is not None:
            given = SourceFiles(Path(self._source).expanduser())
            if not self.optional or given.has(self._path.name):
                return given
        if self._path.exists():
            self._verify()
        elif self._url and self._source is None:
            self._download(self._url)
        else:
            raise RecauseError(f"{self._path.name} is missing. {self._instructions}")
        return SourceFiles(self._path)

    def stamps(self) -> list[tuple[str, int, int, int]]:
        """Return each file's path, size, modification time and change time.

        A write moves the change time even if the modification time is set back.
        """
        root = self.files.path.resolve()
        paths = sorted(root / member for member in self.files.members) if root.is_dir() else [root]
        return [(str(path), (stat := path.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path in paths]

    @property
    def _instructions(self) -> str:
        origin = f"Fetch {self._url}" if self._url else f"{self._advice} Get {self._path.name}"
        otherwise = "in the source folder" if self.optional else "pass it or its folder as --params source=PATH"
        return f"{origin} and put it at {self._path}, or {otherwise}."

    def _verify(self) -> None:
        from pooch.hashes import hash_matches

        if not hash_matches(self._path, self._checksum):
            raise RecauseError(
                f"{self._path} fails its checksum: it is cut off or changed. Delete it, and it is fetched again."
            )

    def _download(self, url: str) -> None:
        import pooch

        pooch.get_logger().setLevel(logging.WARNING)
        headers = {"User-Agent": f"recause/{version('recause')}"}  # some publishers turn away a library's default
        downloader = pooch.HTTPDownloader(
            progressbar=True, chunk_size=1 << 16, timeout=_TIMEOUT_SECONDS, headers=headers
        )
        aside = self._path.with_name(f".unfinished-{self._path.name}")
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{aside}.lock"):
                shutil.rmtree(aside, ignore_errors=True)  # what a killed download left
                if not self._path.exists():  # else another run has just fetched it
                    Path(pooch.retrieve(url, self._checksum, "whole", aside, downloader=downloader)).rename(self._path)
                    aside.rmdir()
        except OSError as error:  # as all of requests' errors are
            raise RecauseError(
                f"Cannot download {self._path.name} ({type(error).__name__}). {self._instructions}"
            ) from error
        except ValueError as error:
            raise RecauseError(
                f"The download of {url} fails its checksum: it was cut off, or the publisher changed it. Try again, "
                "or fetch it yourself and pass it as --params source=PATH."
            ) from error

    def load(self) -> SourceFiles:
        return self.files

    def save(self, data: None) -> None:
        raise DatasetError("A source is read-only.")

    def _describe(self) -> dict[str, Any]:
        return {"filepath": self._source or self._path}
