"""A stand-in for CUDA that computes on the CPU, and refuses what CUDA refuses about where a tensor is."""

from contextlib import contextmanager

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._device import _device_constructors
from torch.utils._pytree import tree_leaves
from torch.utils.weak import WeakIdKeyDictionary

from recause import devices

_INDEXING = {"__getitem__", "__setitem__"}
_CROSSING = {"copy_", "to", "cpu", "__get__", "untyped_storage", "size", "dim", "__len__"}


def _memory(tensor):
    return tensor.untyped_storage() if tensor.layout == torch.strided else tensor


class PretendGPU(TorchFunctionMode):
    """It is always entered, since a tensor stays on its device when the default changes."""

    _storages = WeakIdKeyDictionary()  # shared, as cached tensors outlive a test

    def __init__(self, monkeypatch):
        super().__init__()
        self.default, self.calls, self._generators = "cpu", 0, []
        make_generator = devices.generator

        def generator(seed):
            made = make_generator(seed)
            self._generators += [made] * (self.default == "cuda")
            return made

        monkeypatch.setattr(devices, "resolve", lambda device: "cpu" if device == "cpu" else "cuda")
        monkeypatch.setattr(devices, "current", lambda: self.default)
        monkeypatch.setattr(devices, "_as_default", self._as_default)
        monkeypatch.setattr(devices, "generator", generator)

    @contextmanager
    def _as_default(self, device):
        before, self.default = self.default, device
        try:
            yield
        finally:
            self.default = before

    def _holds(self, tensor):
        return _memory(tensor) in self._storages

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, function.__name__
        leaves = tree_leaves([args[:1] + args[2:] if name in _INDEXING else args, kwargs])
        tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
        makes = function in _device_constructors() or name in ("randint", "randperm")
        on_device = self.default == "cuda" if makes else any(map(self._holds, tensors))
        if name in _INDEXING and not on_device:
            indices = [leaf for leaf in tree_leaves(args[1]) if isinstance(leaf, torch.Tensor)]
            assert not any(map(self._holds, indices)), "A tensor on the CPU is indexed by one on the GPU."
        if on_device:
            self.calls += 1
            assert name != "__array__" and (name != "numpy" or kwargs.get("force")), "NumPy reads a GPU tensor."
            if not (makes or name in _CROSSING):
                assert all(self._holds(tensor) or not tensor.dim() for tensor in tensors), f"{name} mixes devices."
                assert not any(isinstance(leaf, np.ndarray) for leaf in leaves), f"{name} mixes NumPy and the GPU."
        if kwargs.get("generator") is not None:
            assert any(kwargs["generator"] is generator for generator in self._generators) == on_device, (
                "The generator is elsewhere."
            )

        result = function(*args, **kwargs)
        if name == "cpu" or (makes and tensors and self._holds(tensors[0]) != on_device and result is tensors[0]):
            result = result.clone()
        if on_device and name not in ("cpu", "copy_"):
            for leaf in tree_leaves(result):
                if isinstance(leaf, torch.Tensor):
                    self._storages[_memory(leaf)] = True
        return result
