"""Torch's fused Adam step without `torch.optim.Adam`, whose first use spends a second loading the compiler."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    """The Adam optimizer over a fixed list of tensors, which it updates in place."""

    def __init__(
        self, tensors: Iterable[Tensor], learning_rate: float, betas: tuple[float, float] = (0.9, 0.999)
    ) -> None:
        self.tensors = list(tensors)
        self.learning_rate = learning_rate
        self._betas = betas
        self._means = [torch.zeros_like(tensor) for tensor in self.tensors]
        self._squares = [torch.zeros_like(tensor) for tensor in self.tensors]
        self._steps = [tensor.new_zeros(()) for tensor in self.tensors]

    @property
    def state(self) -> list[Tensor]:
        """The moments and step counts, which are updated in place. Copying into them resumes an earlier run."""
        return [*self._means, *self._squares, *self._steps]

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor]) -> None:
        """Take one step, given a gradient for each tensor."""
        adam(
            self.tensors,
            [gradient.contiguous() for gradient in gradients],  # the fused kernel ignores strides
            self._means,
            self._squares,
            [],
            self._steps,
            fused=True,
            amsgrad=False,
            beta1=self._betas[0],
            beta2=self._betas[1],
            lr=self.learning_rate,
            weight_decay=0,
            eps=1e-8,
            maximize=False,
        )

    def minimize(self, loss: Tensor, max_norm: float | None = None) -> None:
        """Take one step that lowers `loss`, clipping the gradient's norm to `max_norm` if it is given."""
        gradients = torch.autograd.grad(loss, self.tensors, materialize_grads=True)
        if max_norm is not None:
            norm = torch.nn.utils.get_total_norm(gradients, foreach=True)
            shrink = (max_norm / norm).clamp(max=1)
            gradients = tuple(gradient * shrink for gradient in gradients)
        self.step(gradients)
