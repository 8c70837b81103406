"""CIRS's state tracker: a causal Transformer over the user and the gated items of a session."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

_HEADS = 4

# Per layer, the keys and values of the tokens so far: [2, sessions, heads, horizon, width / heads].
Memory = list[Tensor]


class _Layer(nn.Module):
    """A post-norm encoder layer. Torch's own cannot keep keys and values between steps."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.feed = nn.Sequential(nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, width))
        self.norms = nn.ModuleList([nn.LayerNorm(width), nn.LayerNorm(width)])

    def forward(self, tokens: Tensor, memory: Tensor | None, step: int) -> Tensor:
        projected = self.project(tokens).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        query, key, value = projected
        if memory is not None:
            memory[:, :, :, step : step + 1] = projected[1:]
            key, value = memory[:, :, :, : step + 1]
        mixed = scaled_dot_product_attention(query, key, value, is_causal=memory is None)
        tokens = self.norms[0](tokens + self.merge(mixed.transpose(1, 2).flatten(2)))
        return self.norms[1](tokens + self.feed(tokens))


class StateTracker(nn.Module):
    def __init__(self, user_features: int, width: int, layers: int, horizon: int) -> None:
        super().__init__()
        self.width, self.horizon = width, horizon
        self.user_token = nn.Linear(user_features, width)
        self.gate = nn.Linear(1 + width, width)
        self.layers = nn.ModuleList(_Layer(width) for _ in range(layers))
        angles = torch.arange(horizon)[:, None] * torch.exp(-math.log(1e4) * torch.arange(0, width, 2) / width)
        self.positions = torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)

    def item_token(self, vector: Tensor, reward: Tensor) -> Tensor:
        """vector [..., width] and reward [...] -> the vector, gated by how it was received."""
        return self.gate(torch.cat([reward[..., None], vector], dim=-1)).sigmoid() * vector

    def new_memory(self, sessions: int) -> Memory:
        return [torch.empty(2, sessions, _HEADS, self.horizon, self.width // _HEADS) for _ in self.layers]

    def forward(self, tokens: Tensor, memory: Memory | None = None, step: int = 0) -> Tensor:
        """tokens [sessions, steps, width] -> states of that shape. With `memory`, one step at a time."""
        states = tokens * math.sqrt(self.width) + self.positions[step : step + tokens.shape[1]]
        for index, layer in enumerate(self.layers):
            states = layer(states, None if memory is None else memory[index], step)
        return states
