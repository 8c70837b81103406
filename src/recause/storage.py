"""The one stored format: a folder of JSON, Parquet and safetensors. Opening it never runs code."""

import json
from collections.abc import Callable, Mapping, Sequence
from hashlib import file_digest, sha256
from pathlib import Path, PurePath
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from pydantic import BaseModel, ConfigDict
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from recause.errors import RecauseError

CONTENTS = "contents.json"
TENSORS = "tensors.safetensors"


def checksums(folder: Path) -> dict[str, str]:
    """Return the SHA-256 of every file under a folder, by its path there."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): _checksum(path) for path in files}


def verify(folder: Path, expected: Mapping[str, str]) -> None:
    for name, checksum in expected.items():
        if not (folder / name).is_file():
            raise ValueError(f"{name} is missing.")
        if _checksum(folder / name) != checksum:
            raise ValueError(f"{name} fails its checksum: it is cut off or changed.")


def _checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return file_digest(stream, "sha256").hexdigest()


def seal(values: Mapping[str, Any]) -> str:
    """Return the values as JSON, with a checksum of them added."""
    return json.dumps({**values, "checksum": _values_checksum(values)}, indent=1)


def unseal(text: str | bytes, name: str, newest: int) -> dict[str, Any]:
    """Return the values that `seal` wrote, if they are whole and their format is no later than `newest`."""
    try:
        values = json.loads(text)
        if values["format"] > newest:
            raise RecauseError(f"{name} is in format {values['format']}. Upgrade recause to open it.")
        if values.pop("checksum") == _values_checksum(values):
            return values
    except ValueError, KeyError, TypeError, RecursionError:
        pass
    raise ValueError(f"{Path(name).name} fails its checksum: it is cut off or changed.")


def _values_checksum(values: Mapping[str, Any]) -> str:
    return sha256(json.dumps(values).encode()).hexdigest()


# Takes the fields that one format stored, and returns those of the next.
Migration = Callable[[dict[str, Any]], dict[str, Any]]


def with_defaults(fields: dict[str, Any]) -> dict[str, Any]:
    """The migration to a format that only adds fields with defaults."""
    return fields


class Stored(BaseModel):
    """A value that can be written to a folder and read back.

    Fields may hold JSON values, DataFrames, arrays, tensors, configs, other `Stored` values, and lists or
    string-keyed dicts of those.

    A folder records its `KIND`, which is the class's name unless the class sets another, and that kind's format.
    To change a released kind's fields, or those of a value inside it, append a function to its `MIGRATIONS`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True)

    KIND: ClassVar[str]
    MIGRATIONS: ClassVar[Sequence[Migration]] = ()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.KIND = vars(cls).get("KIND", cls.__name__)

    @classmethod
    def format(cls) -> int:
        return 1 + len(cls.MIGRATIONS)

    def write(self, folder: Path) -> None:
        """Write into a new folder. The caller moves it into place, which makes the save atomic."""
        folder.mkdir(parents=True)
        tensors: dict[str, torch.Tensor] = {}

        def stash(value: Any, name: str) -> Any:
            match value:
                case pd.DataFrame():
                    value.to_parquet(folder / f"{name}.parquet", index=False)
                    return {"$table": name}
                case torch.Tensor():
                    tensors[name] = value.detach().cpu().clone(memory_format=torch.contiguous_format)
                    return {"$tensor": name}
                case np.ndarray():
                    tensors[name] = torch.from_numpy(value.copy())
                    return {"$array": name}
                case dict():
                    return {key: stash(part, f"{name}.{key}".lstrip(".")) for key, part in value.items()}
                case list() | tuple():
                    return [stash(part, f"{name}.{index}") for index, part in enumerate(value)]
            return value

        fields = stash(self.model_dump(), "")
        if tensors:
            _write_tensors(tensors, folder / TENSORS)
        contents = {"format": self.format(), "kind": self.KIND, "fields": fields, "files": checksums(folder)}
        (folder / CONTENTS).write_text(seal(contents), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Open a folder of this kind in any format so far, and check its files against their checksums."""
        try:
            text = (folder / CONTENTS).read_text(encoding="utf-8")
            if (kind := stored_kind(text) or cls.KIND) != cls.KIND:
                raise RecauseError(f"{folder} holds a {kind}, not a {cls.KIND}.")
            header = unseal(text, str(folder / CONTENTS), cls.format())
            verify(folder, header["files"])
            tag = header.get("tag", "")
            tensors = load_file(folder / tagged(TENSORS, tag)) if tagged(TENSORS, tag) in header["files"] else {}

            def fetch(value: dict[str, Any]) -> Any:
                match value:
                    case {"$table": name}:
                        return pd.read_parquet(folder / tagged(f"{name}.parquet", tag))
                    case {"$tensor": name}:  # a copy is on the default device, aligned, and free of the file
                        return torch.empty(tensors[name].shape, dtype=tensors[name].dtype).copy_(tensors[name])
                    case {"$array": name}:
                        return tensors[name].numpy(force=True)
                return value

            fields = json.loads(text, object_hook=fetch)["fields"]
            for migrate in cls.MIGRATIONS[header["format"] - 1 :]:
                fields = migrate(fields)
            return cls.model_validate(fields)
        except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
            raise RecauseError(f"Cannot open {folder} as a {cls.KIND}: {error}") from error


def _write_tensors(tensors: dict[str, torch.Tensor], path: Path) -> None:
    """Write tensors as any other file is: with the mode that the umask gives, and an OSError if the disk is full."""
    path.touch()
    mode = path.stat().st_mode
    try:
        save_file(tensors, path)
    except SafetensorError as error:
        raise OSError(str(error)) from error
    path.chmod(mode)


def stored_kind(contents: str | bytes) -> str:
    """Return the kind that the text of a contents.json names, or nothing if it is damaged."""
    try:
        values = json.loads(contents)
        return str(values["kind"]) if values.pop("checksum") == _values_checksum(values) else ""
    except ValueError, KeyError, TypeError, AttributeError, RecursionError:
        return ""


def tagged(name: str, tag: str) -> str:
    """Return a data file's name. A folder whose value was replaced in place has a tag before each suffix."""
    path = PurePath(name)
    return PurePath(f"{path.stem}{tag}{path.suffix}").name
