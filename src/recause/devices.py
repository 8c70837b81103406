"""Where tensors are computed.

There is one code path. It makes tensors with torch's factories, `as_tensor` and `generator`, which all follow the
default device, and it reads them with `numpy(force=True)`.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal, get_args

import torch

from recause.errors import RecauseError

Device = Literal["auto", "cpu", "cuda"]


def resolve(device: str) -> str:
    if device not in get_args(Device):
        raise RecauseError(f"device must be one of {', '.join(get_args(Device))}, not {device!r}.")
    if device == "cuda" and not torch.cuda.is_available():
        raise RecauseError("device is cuda, but torch finds no GPU. Use cpu or auto.")
    return "cuda" if device != "cpu" and torch.cuda.is_available() else "cpu"


def current() -> str:
    return torch.get_default_device().type


def computing_on(device: str) -> AbstractContextManager[Any]:
    """Makes it the default device. That costs time on every call to torch, so it is done only for a change."""
    return nullcontext() if resolve(device) == current() else _as_default(resolve(device))


def _as_default(device: str) -> AbstractContextManager[Any]:
    return torch.device(device)


def generator(seed: int) -> torch.Generator:
    """Each kind of device has its own stream of random numbers."""
    return torch.Generator(torch.get_default_device()).manual_seed(seed)
