"""The one stored format: a folder of JSON, Parquet and safetensors. Opening it never runs code."""

import json
from collections.abc import Mapping
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from pydantic import BaseModel, ConfigDict
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from recause.errors import RecauseError

FORMAT_VERSION = 1
CONTENTS = "contents.json"
TENSORS = "tensors.safetensors"


def checksums(folder: Path) -> dict[str, str]:
    """Of every file under a folder, by its path there."""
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
    """JSON with a checksum of its own values."""
    return json.dumps({**values, "checksum": _values_checksum(values)}, indent=1)


def unseal(text: str | bytes, name: str) -> dict[str, Any]:
    try:
        values = json.loads(text)
        if values["format"] > FORMAT_VERSION:
            raise RecauseError(f"{name} is in format {values['format']}. Upgrade recause to open it.")
        if values.pop("checksum") == _values_checksum(values):
            return values
    except (ValueError, KeyError, TypeError, RecursionError):
        pass
    raise ValueError(f"{Path(name).name} fails its checksum: it is cut off or changed.")


def _values_checksum(values: Mapping[str, Any]) -> str:
    return sha256(json.dumps(values).encode()).hexdigest()


class Stored(BaseModel):
    """A value that can be written to a folder.

    Fields may hold JSON values, DataFrames, arrays, tensors, configs, other `Stored` values, and lists or
    string-keyed dicts of those.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True)

    def write(self, folder: Path) -> None:
        """Write into a new folder. The caller renames it into place, which makes the save atomic."""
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
            save_file(tensors, folder / TENSORS)
        contents = {"format": FORMAT_VERSION, "kind": type(self).__name__, "fields": fields, "files": checksums(folder)}
        (folder / CONTENTS).write_text(seal(contents), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            text = (folder / CONTENTS).read_text(encoding="utf-8")
            header = unseal(text, str(folder / CONTENTS))
            if header["kind"] != cls.__name__:
                raise RecauseError(f"{folder} holds a {header['kind']}, not a {cls.__name__}.")
            verify(folder, header["files"])
            tensors = load_file(folder / TENSORS) if TENSORS in header["files"] else {}

            def fetch(value: dict[str, Any]) -> Any:
                match value:
                    case {"$table": name}:
                        return pd.read_parquet(folder / Path(f"{name}.parquet").name)
                    case {"$tensor": name}:  # a copy is on the default device, aligned, and free of the file
                        return torch.empty(tensors[name].shape, dtype=tensors[name].dtype).copy_(tensors[name])
                    case {"$array": name}:
                        return tensors[name].numpy(force=True)
                return value

            return cls.model_validate(json.loads(text, object_hook=fetch)["fields"])
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise RecauseError(f"Cannot open {folder} as a {cls.__name__}: {error}") from error
