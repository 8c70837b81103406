"""Choosing the device that tensors are computed on, and drawing seeded random numbers there.

CPU and GPU share one code path. It makes tensors with torch's factories, `as_tensor` and `generator`, which all follow
the default device, and it reads them with `numpy(force=True)`.
"""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Literal, cast, get_args

import torch
from torch import Tensor

from recause.errors import RecauseError

Device = Literal["auto", "cpu", "cuda"]

_LARGE_PRODUCT = 2e6


def resolve(device: str) -> str:
    """Turn a `Device` setting into "cpu" or "cuda", and refuse a GPU that is not there."""
    if device not in get_args(Device):
        raise RecauseError(f"device must be one of {', '.join(get_args(Device))}, not {device!r}.")
    if device == "cuda" and not torch.cuda.is_available():
        raise RecauseError("device is cuda, but torch finds no GPU. Use cpu or auto.")
    return "cuda" if device != "cpu" and torch.cuda.is_available() else "cpu"


def current() -> str:
    """Return the type of torch's default device, such as "cpu"."""
    return torch.get_default_device().type


def computing_on(device: str) -> AbstractContextManager[Any]:
    """Return a context in which `device` is torch's default.

    Setting a default slows every call to torch, so this does nothing if the device is the default already.
    """
    return nullcontext() if resolve(device) == current() else _as_default(resolve(device))


def _as_default(device: str) -> AbstractContextManager[Any]:
    return torch.device(device)


class _FastProducts:
    """Holds torch's process-wide flag for as long as any thread is inside, and then restores it."""

    def __init__(self) -> None:
        self._lock, self._inside, self._before = threading.Lock(), 0, "none"
        self._products = cast(Any, torch.backends.mkldnn).matmul

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._before, self._products.fp32_precision = self._products.fp32_precision, "bf16"
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._products.fp32_precision = self._before


_FAST_PRODUCTS = _FastProducts()


@contextmanager
def products_of(multiplications: float) -> Iterator[None]:
    """Speed up the enclosed matrix products, each of about that many multiplications.

    On AMD's recent CPUs, oneDNN does large ones twice as fast as MKL, but torch uses it only if bfloat16 is allowed.
    oneDNN computes in bfloat16 only with AMX, so here it keeps full precision.
    """
    cpu = torch.cpu.get_capabilities()
    helps = multiplications > _LARGE_PRODUCT and cpu.get("avx512_bf16") and not cpu.get("amx_bf16")
    with _FAST_PRODUCTS if helps else nullcontext():
        yield


def generator(seed: int) -> torch.Generator:
    """Return a seeded generator on the default device. Each kind of device has its own stream of random numbers."""
    return torch.Generator(torch.get_default_device()).manual_seed(seed)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch's global generators, from which its layers draw their initial weights, and restore them after."""
    gpus = [torch.cuda.current_device()] if torch.get_default_device().type == "cuda" else []
    with torch.random.fork_rng(devices=gpus):
        for generator in (torch.default_generator, *(torch.cuda.default_generators[index] for index in gpus)):
            generator.manual_seed(seed)
        yield


def draw(logits: Tensor, generator: torch.Generator) -> Tensor:
    """Sample one index per row from the softmax of logits [n, options], using one random number per row."""
    cumulative = logits.softmax(1).cumsum(1)
    point = (1 - torch.rand(len(logits), 1, generator=generator)) * cumulative[:, -1:]
    return torch.searchsorted(cumulative, point)[:, 0]
