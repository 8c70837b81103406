"""Finding a publisher's files in a folder or in their archive."""

import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

from recause.errors import RecauseError

MOST_BYTES = 4 * 10**9
_SEARCH_DEPTH = 3


class SourceFiles:
    """Reads files by name from a folder, a zip or tar archive, or a single file. Nothing is unpacked to disk."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise RecauseError(f"The source {path} does not exist.")
        self.path = path
        self._is_archive = path.is_file() and path.suffix.lower() in (".zip", ".tar", ".tgz", ".gz")

    def has(self, name: str) -> bool:
        return bool(self._find(name))

    def read(self, name: str) -> bytes:
        with self._open(name) as stream:
            content = bytearray()
            while len(content) <= MOST_BYTES and (piece := stream.read(1 << 24)):  # an archive may understate a size
                content += piece
        if len(content) > MOST_BYTES:
            raise RecauseError(f"{name} in {self.path} has over {MOST_BYTES:,} bytes, far more than its publisher's.")
        return bytes(content)

    def first_line(self, name: str) -> bytes:
        with self._open(name) as stream:
            return stream.readline(1 << 16)

    @contextmanager
    def _open(self, name: str) -> Iterator[IO[bytes]]:
        matches = self._find(name)
        if not matches:
            raise RecauseError(f"The source {self.path} has no file named {name}.")
        if len(matches) > 1:
            raise RecauseError(f"The source {self.path} has several files named {name}: {', '.join(matches)}.")
        try:
            with ExitStack() as stack:
                if not self._is_archive:
                    stream: IO[bytes] | None = (self.path / matches[0] if self.path.is_dir() else self.path).open("rb")
                elif self.path.suffix.lower() == ".zip":
                    stream = stack.enter_context(zipfile.ZipFile(self.path)).open(matches[0])
                else:
                    stream = stack.enter_context(tarfile.open(self.path)).extractfile(matches[0])
                assert stream is not None  # members are plain files
                yield stack.enter_context(stream)
        except (OSError, EOFError, zipfile.BadZipFile, tarfile.TarError, zlib.error) as error:
            raise RecauseError(f"Cannot read {name} from {self.path}: {error}.") from error

    def _find(self, name: str) -> list[str]:
        """Return the shallowest members of that name, in any letter case."""
        found = [member for member in self.members if PurePosixPath(member).name.lower() == name.lower()]
        depth = min((member.count("/") for member in found), default=0)
        return sorted(member for member in found if member.count("/") == depth)

    @cached_property
    def members(self) -> list[str]:
        """The relative paths of the source's files. An archive with a path outside its folder is refused."""
        if self.path.is_dir():
            paths = (path for depth in range(_SEARCH_DEPTH) for path in self.path.glob("*/" * depth + "*"))
            return [path.relative_to(self.path).as_posix() for path in paths if path.is_file()]
        if not self._is_archive:
            return [self.path.name]
        try:
            if self.path.suffix.lower() == ".zip":
                with zipfile.ZipFile(self.path) as zipped:
                    names = zipped.namelist()
            else:
                with tarfile.open(self.path) as tarred:
                    names = [member.name for member in tarred if member.isfile()]
        except (EOFError, zipfile.BadZipFile, tarfile.TarError, zlib.error) as error:
            raise RecauseError(f"The source {self.path} is not a folder or a whole zip or tar archive.") from error
        for name in names:
            if (path := PureWindowsPath(name)).anchor or ".." in path.parts:  # which takes either kind of slash
                raise RecauseError(
                    f"The archive {self.path} has a path outside its folder, {name!r}, so it is refused."
                )
        return names
