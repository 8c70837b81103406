"""CIRS's state tracker: a causal Transformer over the user and the gated items of a session."""

import math
from typing import Any

import torch
from torch import Tensor, nn

_HEADS = 4

# Per layer, the keys and values of the tokens so far: [horizon, 2, heads, width / heads, sessions].
Memory = list[Tensor]


class _Layer(nn.Module):
    """A post-norm encoder layer. Torch's own cannot keep keys and values, and its attention is slow on small heads."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.feed = nn.Sequential(nn.Linear(width, 4 * width), nn.ReLU(inplace=True), nn.Linear(4 * width, width))
        self.norms = nn.ModuleList([nn.LayerNorm(width), nn.LayerNorm(width)])
        self._scale = (width / _HEADS) ** -0.5

    def forward(self, tokens: Tensor) -> Tensor:
        sessions, steps, _ = tokens.shape
        query, key, value = self.project(tokens).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4).flatten(1, 2)
        future = torch.full((steps, steps), -torch.inf).triu(1)
        mixed = torch.baddbmm(future, query, key.mT, alpha=self._scale).softmax(2) @ value
        return self._finish(tokens, mixed.unflatten(0, (sessions, _HEADS)).transpose(1, 2).flatten(2))

    def step(self, token: Tensor, memory: Tensor) -> Tensor:
        """Process one more token.

        `memory` ends with its place, and has sessions as its last axis, which sums run along.
        """
        projected = torch.addmm(self.project.bias[:, None], self.project.weight, token.T).view(3, *memory.shape[2:])
        memory[-1] = projected[1:]
        attention = (memory[:, 0] * (self._scale * projected[0])).sum(2, keepdim=True).softmax(0)
        return self._finish(token, (attention * memory[:, 1]).sum(0).flatten(0, 1).T)

    def _finish(self, tokens: Tensor, mixed: Tensor) -> Tensor:
        first, second = self.norms
        merged = first(tokens + self.merge(mixed)).flatten(0, -2)  # working in place on a view is slow
        return second(merged + self.feed(merged)).view(tokens.shape)


class StateTracker(nn.Module):
    """Encodes a session so far as a state, whole for training or one token at a time for play."""

    def __init__(self, user_features: int, width: int, layers: int, horizon: int) -> None:
        super().__init__()
        self.width, self.horizon = width, horizon
        self.user_token = nn.Linear(user_features, width)
        self.gate = nn.Linear(1 + width, width)
        self.layers: Any = nn.ModuleList(_Layer(width) for _ in range(layers))
        angles = torch.arange(horizon)[:, None] * torch.exp(-math.log(1e4) * torch.arange(0, width, 2) / width)
        self.positions = torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)

    def item_token(self, vector: Tensor, reward: Tensor) -> Tensor:
        """Gate an item's vector [..., width] by its reward [...]."""
        return self.gate(torch.cat([reward[..., None], vector], dim=-1)).sigmoid() * vector

    def new_memory(self, sessions: int) -> Memory:
        return [torch.empty(self.horizon, 2, _HEADS, self.width // _HEADS, sessions) for _ in self.layers]

    def forward(self, tokens: Tensor) -> Tensor:
        """Encode tokens [sessions, steps, width] as states of that shape."""
        states = tokens * math.sqrt(self.width) + self.positions[: tokens.shape[1]]
        for layer in self.layers:
            states = layer(states)
        return states

    def step(self, token: Tensor, memory: Memory, step: int) -> Tensor:
        """Encode one more token [sessions, width] as a state [sessions, 1, width], updating `memory`."""
        state = token * math.sqrt(self.width) + self.positions[step]
        for layer, layer_memory in zip(self.layers, memory, strict=True):
            state = layer.step(state, layer_memory[: step + 1])
        return state[:, None]
