"""Randomness that leaves the global generator alone."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Torch's layers draw their start from the global generator. Seed it here, and put it back after."""
    gpus = [torch.cuda.current_device()] if torch.get_default_device().type == "cuda" else []
    with torch.random.fork_rng(devices=gpus):
        for generator in (torch.default_generator, *(torch.cuda.default_generators[index] for index in gpus)):
            generator.manual_seed(seed)
        yield


def draw(logits: Tensor, generator: torch.Generator) -> Tensor:
    """One index per row from the softmax of logits [n, options], with one random number per row."""
    cumulative = logits.softmax(1).cumsum(1)
    point = (1 - torch.rand(len(logits), 1, generator=generator)) * cumulative[:, -1:]
    return torch.searchsorted(cumulative, point)[:, 0]
