"""Solving many small linear systems at once."""

from collections.abc import Callable

from torch import Tensor


def conjugate_gradient(times: Callable[[Tensor], Tensor], target: Tensor, guess: Tensor, steps: int) -> Tensor:
    """Solve one linear system per row by conjugate gradients, without forming a k x k matrix for each."""
    direction = residual = target - times(guess)
    size = residual.square().sum(1, keepdim=True)
    for _ in range(steps):
        moved = times(direction)
        length = size / (direction * moved).sum(1, keepdim=True).clamp_min(1e-20)
        guess, residual = guess + length * direction, residual - length * moved
        size, before = residual.square().sum(1, keepdim=True), size
        direction = residual + size / before.clamp_min(1e-20) * direction
    return guess
