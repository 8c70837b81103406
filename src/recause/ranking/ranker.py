"""The ranker: a linear term and one hidden layer on the signals' features, trained by a softmax over candidates."""

from collections.abc import Mapping
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from recause import devices
from recause.adam import Adam
from recause.storage import Stored

LEARNED, BLEND = "ranker", "blend"

_HIDDEN, _PLACES = 32, 96
_USERS_PER_STEP, _MOST_STEPS = 64, 400
_LEARNING_RATE = 0.01
_L2 = 0.25  # over the root of the number of examples
_MOST_CLICKS = 10


class Examples(NamedTuple):
    """Users at some moment, with their candidates and what they went on to take."""

    names: list[str]
    features: np.ndarray  # [examples, features, places]
    valid: np.ndarray  # [examples, places] of bool: whether the place holds a candidate
    seen: np.ndarray  # the same: whether the user already had a row for it
    target: np.ndarray  # the same: the weight of the user's later click on it, or 0

    def rows(self, chosen: np.ndarray) -> Examples:
        return Examples(self.names, *(part[chosen] for part in self[1:]))

    def thinned(self, rng: np.random.Generator) -> Examples:
        """Keep a fixed number of places: the targets, which fill at most half, and a random sample of the others."""
        draw = rng.random(self.valid.shape) + 2 * ~self.valid
        is_target = self.target > 0
        draw -= is_target & (np.where(is_target, draw, np.inf).argsort(1).argsort(1) < _PLACES // 2)
        places = draw.argsort(1)[:, :_PLACES]
        features = np.take_along_axis(self.features, places[:, None], 2)
        parts = [features, *(np.take_along_axis(part, places, 1) for part in self[2:])]
        missing = _PLACES - places.shape[1]
        return Examples(self.names, *(np.pad(part, [*[(0, 0)] * (part.ndim - 1), (0, missing)]) for part in parts))

    def columns(self, names: list[str]) -> np.ndarray:
        """Return these features, with zeros for any that the examples lack."""
        place = np.array([self.names.index(name) if name in self.names else -1 for name in names])
        return self.features[:, place] if (place >= 0).all() else self.features[:, place] * (place >= 0)[:, None]

    def allowed(self, include_seen: bool) -> np.ndarray:
        return self.valid if include_seen else self.valid & ~self.seen


class Ranker(Stored):
    """Scores candidates from their features, each of which is first divided by its `scale` and compressed."""

    name: str  # LEARNED, or else the simple rule that it stands for
    features: list[str]
    scale: np.ndarray  # [features]
    limits: np.ndarray  # [2, features]: the range that it was trained on. It does not guess beyond that.
    weights: np.ndarray  # [1 + hidden, features]: the linear term, and then the hidden layer
    bias: np.ndarray  # [1 + hidden]
    output: np.ndarray  # [hidden]

    @classmethod
    def rule(cls, name: str, weights: Mapping[str, float]) -> Self:
        """Return a ranker that adds up some features with these weights."""
        ones, linear = np.ones(len(weights), np.float32), np.array([list(weights.values())], np.float32)
        return cls(
            name=name,
            features=list(weights),
            scale=ones,
            limits=np.stack([-ones, ones]) * np.inf,
            weights=linear,
            bias=0 * ones[:1],
            output=ones[:0],
        )

    @torch.inference_mode()
    def score(self, features: np.ndarray) -> np.ndarray:
        """features [users, features, places] -> [users, places]."""
        scale, *parameters = map(torch.from_numpy, (self.scale, self.weights, self.bias, self.output))
        low, high = torch.from_numpy(self.limits)[:, :, None]
        return _forward(_compressed(torch.from_numpy(features).clamp(low, high), scale), *parameters).numpy()


def train_ranker(examples: Examples, with_repeats: bool, seed: int) -> tuple[Ranker, list[float]]:
    """Return the ranker, and its loss at each step.

    The loss is the cross-entropy of a softmax over each user's unseen candidates. `with_repeats` adds another over
    all of them, so that one ranker serves both kinds of list. The examples' features are overwritten.
    """
    features, generator, count = torch.from_numpy(examples.features), devices.generator(seed), len(examples.valid)
    some = slice(None, None, 1 + count // 500)
    sample = features[some].mT[torch.from_numpy(examples.valid[some])]
    varies = sample.amax(0) > sample.amin(0)
    scale = (sample.abs().sum(0) / (sample != 0).sum(0)).where(varies, 1)
    spread, centre = torch.std_mean(_compressed(sample.T, scale), dim=1)
    stretch = varies / spread.clamp_min(0.02)  # a feature that hardly varies here must not be blown up where it does
    limits = torch.stack([features.amin((0, 2)), features.amax((0, 2))])
    for block in features.split(_USERS_PER_STEP):
        block[:] = _compressed(block, scale).sub_(centre[:, None]).mul_(stretch[:, None])

    weights = torch.randn(1 + _HIDDEN, len(scale), generator=generator) / len(scale) ** 0.5
    weights[0] = 0
    parameters = [part.requires_grad_() for part in (weights, torch.zeros(1 + _HIDDEN), torch.zeros(_HIDDEN))]
    _, bias, output = parameters
    allowed = torch.from_numpy(np.stack([examples.allowed(seen) for seen in (False, True)[: 1 + with_repeats]]))
    target = torch.from_numpy(examples.target)
    optimizer, steps, losses = Adam(parameters, _LEARNING_RATE), min(_MOST_STEPS, 100 + count // 4), []
    for step in range(steps):
        optimizer.learning_rate = _LEARNING_RATE * min(1, 2 * (1 - step / steps))
        row = torch.randint(count, (_USERS_PER_STEP,), generator=generator)
        scores = _forward(features.index_select(0, row), *parameters)
        loss = _cross_entropy(scores, allowed[:, row], target[row])
        optimizer.minimize(loss + _L2 / count**0.5 * (weights.square().sum() + output.square().sum()))
        losses.append(loss.item())
    ranker = Ranker(
        name=LEARNED,
        features=list(compress(examples.names, varies.tolist())),
        scale=scale[varies].numpy(),
        limits=limits[:, varies].numpy(),
        weights=(weights * stretch)[:, varies].numpy(force=True),
        bias=(bias - weights @ (centre * stretch)).numpy(force=True),
        output=output.numpy(force=True),
    )
    return ranker, losses


def _cross_entropy(scores: Tensor, allowed: Tensor, target: Tensor) -> Tensor:
    """scores and target [users, places], allowed [lists, users, places]. More or heavier clicks weigh more."""
    target = target * allowed
    clicks = (target > 0).sum(2, keepdim=True).clamp_min(1)
    target = target / clicks * clicks.clamp(max=_MOST_CLICKS) ** 0.3
    target = target / target.sum((1, 2), keepdim=True).clamp_min(1e-9)
    return -(scores.masked_fill(~allowed, -1e4).log_softmax(2) * target).sum()


def _compressed(features: Tensor, scale: Tensor) -> Tensor:
    """features [..., features, places], linear near 0 and logarithmic beyond their scale."""
    return (features / scale[:, None]).abs_().log1p_().copysign_(features)


def _forward(features: Tensor, weights: Tensor, bias: Tensor, output: Tensor) -> Tensor:
    """features [users, features, places] -> [users, places]. The linear term is the one unit that has no floor."""
    layer = torch.baddbmm(bias[:, None], weights.expand(len(features), -1, -1), features)
    floor, mix = pad(torch.zeros_like(output), (1, 0), value=-torch.inf), pad(output, (1, 0), value=1)
    return (mix.expand(len(features), 1, -1) @ layer.clamp_min(floor[:, None]))[:, 0]
