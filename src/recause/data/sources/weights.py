"""Reading a torch file of weights without running any code from it."""

import pickle
from collections import OrderedDict
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

_ZIP = b"PK\x03\x04"
_OLD_MAGIC = 0x1950A86A20F9469CFC6C


class _View(NamedTuple):
    """Where a tensor lies in one of the file's arrays."""

    array: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _DataOnly(pickle.Unpickler):
    """An unpickler that imports nothing. It maps the three names that a state dict needs to plain containers."""

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor_v2":
                return lambda *parts: _View(*parts[:4])
            case "torch", "FloatStorage":
                return name
        raise pickle.UnpicklingError(f"it refers to {module}.{name}, which is not a weight")

    def persistent_load(self, storage: Any) -> str:
        return str(storage[2])


def read_weights(content: bytes) -> dict[str, Tensor]:
    """Return a state dict of float32 tensors. Anything else raises `ValueError`."""
    try:
        if content.startswith(_ZIP):
            return dict(torch.load(BytesIO(content), weights_only=True))
        return _read_old_format(BytesIO(content))
    except Exception as error:  # damaged pickles fail in many ways
        raise ValueError(str(error).partition("\n")[0]) from error


def _read_old_format(stream: BytesIO) -> dict[str, Tensor]:
    """Read the format before torch 1.6, which torch opens only by running its pickles.

    Five pickles are followed by the arrays that the last one lists, each after its length.
    """
    magic, _version, _system, views, keys = (_DataOnly(stream).load() for _ in range(5))
    if magic != _OLD_MAGIC:
        raise ValueError("torch did not write it")
    arrays = {}
    for key in keys:
        size = 4 * int.from_bytes(stream.read(8), "little")
        if not 0 < len(content := stream.read(size)) == size:
            raise ValueError("it is cut off")
        arrays[key] = torch.tensor(np.frombuffer(content, "<f4"))
    return {name: arrays[view.array].as_strided(view.shape, view.strides, view.offset) for name, view in views.items()}
