"""What a policy expects of each user before a session, and how that changes as the session goes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor

from recause.config import AS_LIST, Config
from recause.planning.environment import Rules, Sessions
from recause.planning.overexposure import Fatigue, satisfaction, step_fading
from recause.planning.users.model import CAUSAL_KINDS, Kind, UserModel
from recause.planning.users.uncertainty import Uncertainty

_DECAY_STEPS_WITHOUT_TIMES = 1.0
_JITTER = 0.02  # of an item's noise: a repeated item's reward is nearly known


class Variant(Config):
    strength: float
    decay_steps: float | None
    surprise: float


class SimulatorConfig(Config):
    """Simulated reward cannot choose these. With several values, each fold of users gets the others' best."""

    strength: Annotated[list[NonNegativeFloat], AS_LIST] = Field([1.0], description="CIRS's gamma*")
    decay_steps: Annotated[list[PositiveFloat | None], AS_LIST] = Field([None], description="tau*. None is the learned")
    surprise: Annotated[list[PositiveFloat], AS_LIST] = Field(
        [0.4], description="The share of the log's unexplained variance that true rewards have too"
    )
    candidates: int = Field(128, ge=2, description="How many of each user's best items a policy considers")

    def variants(self, kind: Kind) -> list[Variant]:
        causal = kind in CAUSAL_KINDS
        points = product(self.strength if causal else [0.0], self.decay_steps if causal else [None], self.surprise)
        return [Variant(strength=a, decay_steps=b, surprise=c) for a, b, c in points]


@dataclass(frozen=True)
class Outlook:
    """A user model under one variant of the intervention, narrowed to each user's candidates."""

    rules: Rules
    candidates: Tensor  # [users, candidates], best first
    interest: Tensor  # [users, candidates]
    fatigue: Fatigue
    uncertainty: Uncertainty
    variant: Variant

    @classmethod
    def of(cls, rules: Rules, model: UserModel, variant: Variant, count: int) -> "Outlook":
        """Without learned fatigue, sensitivity and unendurableness are 1."""
        assert model.uncertainty is not None
        (users, items), learned = model.playable, model.fatigue
        fatigue = Fatigue(
            sensitivity=variant.strength * (learned.sensitivity[users] if learned else torch.ones(len(users))),
            unendurableness=learned.unendurableness[items] if learned else torch.ones(len(items)),
            decay_steps=variant.decay_steps or (learned.decay_steps if learned else _DECAY_STEPS_WITHOUT_TIMES),
        )
        allowed = model.interest if rules.blocked is None else model.interest.masked_fill(rules.blocked, -torch.inf)
        best = allowed.topk(min(max(count, rules.config.horizon), len(items))).indices
        return cls(rules, best, model.interest.gather(1, best), fatigue, model.uncertainty, variant)

    @cached_property
    def fading(self) -> Tensor:
        return step_fading(self.rules.similarity, self.fatigue.decay_steps)


def outlooks(rules: Rules, model: UserModel, config: SimulatorConfig, count: int | None = None) -> list[Outlook]:
    variants = config.variants(model.kind)
    return [Outlook.of(rules, model, variant, count or config.candidates) for variant in variants]


class Belief:
    """A Gaussian process over each session's candidates. Tensors are [sessions, candidates]."""

    def __init__(self, outlook: Outlook, sessions: Sessions) -> None:
        users, uncertainty = sessions.users, outlook.uncertainty
        self._outlook, self._sessions = outlook, sessions
        self.candidates, self.interest = outlook.candidates[users], outlook.interest[users]
        self._loadings = uncertainty.features[self.candidates] @ uncertainty.roots[users]
        self._noise = outlook.variant.surprise * uncertainty.noise[self.candidates]
        self.variance = self._loadings.square().sum(2) + self._noise
        self.repetition = torch.zeros_like(self.interest)
        self._strength = outlook.fatigue.strength(users[:, None], self.candidates)
        # Per played item: its fading on each candidate, what is left of its effect, and what its reward taught.
        self._fading, self._effect, self._lessons = torch.empty(3, sessions.horizon, *self.candidates.shape)
        self._step = 0

    @property
    def overexposure(self) -> Tensor:
        return self._strength * self.repetition

    @property
    def reward(self) -> Tensor:
        uncertainty = self._outlook.uncertainty
        return satisfaction(self.interest.clamp(uncertainty.lowest, uncertainty.highest), self.overexposure)

    def imagine(self, generator: torch.Generator) -> Tensor:
        """Before the first step: interest as it might truly be. Each pair keeps its draw for the session."""
        draw = torch.randn(len(self._loadings), self._loadings.shape[2], 1, generator=generator)
        return self._outlook.uncertainty.on_scale(
            self.interest + (self._loadings @ draw)[:, :, 0], self._noise, generator
        )

    def catch_up(self) -> None:
        """Take in the step that was last recorded, if there is one. Each session must have played a candidate."""
        if self._step == self._sessions.step:
            return
        step = self._step
        choice = (self.candidates == self._sessions.items[:, step, None]).byte().argmax(1)
        at = torch.arange(len(choice)), choice
        self._step += 1
        covariance = (self._loadings @ self._loadings[at][:, :, None])[:, :, 0]
        covariance[at] += self._noise[at]
        covariance -= (self._lessons[:step] * self._lessons[:step, *at][:, :, None]).sum(0)
        spread = (covariance[at].clamp_min(0) + _JITTER * self._noise[at]).sqrt()
        self._lessons[step] = lesson = covariance / spread[:, None]
        felt = self._sessions.rewards[:, step] * (1 + self.overexposure[at])
        self.interest = self.interest + lesson * ((felt - self.interest[at]) / spread)[:, None]
        self.variance = (self.variance - lesson**2).clamp_min_(0)

        fading = self._outlook.fading
        self._fading[step] = fading.take(self.candidates[at][:, None] * len(fading) + self.candidates)
        self._effect[step] = 1
        # The floor keeps faded effects out of the denormal range, where arithmetic is slow.
        self.repetition = self._effect[: step + 1].mul_(self._fading[: step + 1]).clamp_min_(1e-12).sum(0)
