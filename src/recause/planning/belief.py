"""What a policy expects of each user before a session, and how that changes as the session goes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor
from torch.nn.functional import embedding

from recause.config import AS_LIST, Config
from recause.planning.environment import EnvironmentSpec, Sessions
from recause.planning.overexposure import Fatigue, RunningRepetition, satisfaction
from recause.planning.users.model import CAUSAL_KINDS, Kind, UserModel
from recause.planning.users.uncertainty import Uncertainty

_DECAY_STEPS_WITHOUT_TIMES = 1.0
_JITTER = 0.02  # of an item's noise: a repeated item's reward is nearly known


class Variant(Config):
    """One choice of the simulator's settings. See `SimulatorConfig`."""

    strength: float
    decay_steps: float | None
    surprise: float

    def fatigue(self, model: UserModel) -> Fatigue:
        """Return the fatigue of the model's playable users and items under this variant.

        If the model learned none, sensitivity and unendurableness are 1.
        """
        (users, items), learned = model.playable, model.fatigue
        return Fatigue(
            sensitivity=self.strength * (learned.sensitivity[users] if learned else torch.ones(len(users))),
            unendurableness=learned.unendurableness[items] if learned else torch.ones(len(items)),
            decay_steps=self.decay_steps or (learned.decay_steps if learned else _DECAY_STEPS_WITHOUT_TIMES),
        )


class SimulatorConfig(Config):
    """The settings of the simulator that the planner trains in.

    Simulated reward cannot choose these. With several values, each fold of users gets the other folds' best.
    """

    strength: Annotated[list[NonNegativeFloat], AS_LIST] = Field([1.0], description="CIRS's gamma*")
    decay_steps: Annotated[list[PositiveFloat | None], AS_LIST] = Field([None], description="tau*. None is the learned")
    surprise: Annotated[list[PositiveFloat], AS_LIST] = Field(
        [0.4], description="The share of the log's unexplained variance that true rewards have too"
    )
    candidates: int = Field(128, ge=2, description="How many of each user's best items a policy considers")

    def variants(self, kind: Kind) -> list[Variant]:
        """Return every combination of the values. A model that is not causal gets no overexposure."""
        causal = kind in CAUSAL_KINDS
        points = product(self.strength if causal else [0.0], self.decay_steps if causal else [None], self.surprise)
        return [Variant(strength=a, decay_steps=b, surprise=c) for a, b, c in points]


@dataclass(frozen=True)
class SessionPrior:
    """What is expected of each user before a session: a user model under one variant, on their candidate items."""

    rules: EnvironmentSpec
    candidates: Tensor  # [users, candidates], best first
    interest: Tensor  # [users, candidates]
    fatigue: Fatigue
    uncertainty: Uncertainty
    variant: Variant

    @classmethod
    def of(cls, rules: EnvironmentSpec, model: UserModel, variant: Variant, count: int) -> SessionPrior:
        """Build the prior on each user's `count` best items, or on enough to fill a session if that is more."""
        assert model.uncertainty is not None
        items, fatigue = model.playable[1], variant.fatigue(model)
        allowed = model.interest if rules.blocked is None else model.interest.masked_fill(rules.blocked, -torch.inf)
        best = allowed.topk(min(max(count, rules.config.horizon), len(items))).indices
        return cls(rules, best, model.interest.gather(1, best), fatigue, model.uncertainty, variant)

    @cached_property
    def crowding(self) -> Tensor:
        """How much each candidate is like the user's best items, whose turn it would spoil."""
        shortlist, best = self.rules.shortlist(self.candidates), self.candidates[:, : self.rules.config.horizon]
        return sum(map(shortlist.similarity, best.T), torch.zeros(())) / best.shape[1]


def session_priors(
    rules: EnvironmentSpec, model: UserModel, config: SimulatorConfig, count: int | None = None
) -> list[SessionPrior]:
    """Return a prior for each variant of the simulator. `count` overrides `config.candidates`."""
    variants = config.variants(model.kind)
    return [SessionPrior.of(rules, model, variant, count or config.candidates) for variant in variants]


class Belief:
    """The estimate of each session's interest in its candidates, a Gaussian process that each reward updates.

    Tensors are [sessions, candidates].
    """

    def __init__(self, prior: SessionPrior, sessions: Sessions) -> None:
        users, uncertainty = sessions.users, prior.uncertainty
        self._prior, self._sessions = prior, sessions
        self.candidates, self.interest = prior.candidates[users], prior.interest[users]
        self.shortlist = prior.rules.shortlist(self.candidates)
        self._rank, self._step = uncertainty.features.shape[1], 0
        # The covariance is a sum of these rows' outer products: the prior's are added, and each reward's taken away.
        self._factors = torch.empty(len(users), self._rank + sessions.horizon, self.candidates.shape[1])
        self._factors[:, : self._rank] = (
            embedding(self.candidates, uncertainty.features) @ uncertainty.roots[users]
        ).mT
        self._noise = prior.variant.surprise * uncertainty.noise[self.candidates]
        self.variance = self._factors[:, : self._rank].square().sum(1) + self._noise
        self._strength = prior.fatigue.strength(users[:, None], self.candidates)
        self._running = RunningRepetition(self.shortlist, prior.fatigue.decay_steps, len(users), sessions.horizon)
        self._expect(torch.zeros_like(self.interest))

    def imagine(self, generator: torch.Generator) -> Tensor:
        """Draw a possible true interest, before the first step. Each pair keeps its draw for the session."""
        draw = torch.randn(len(self._factors), 1, self._rank, generator=generator)
        drawn = self.interest + (draw @ self._factors[:, : self._rank])[:, 0]
        return self._prior.uncertainty.on_scale(drawn, self._noise, generator)

    def catch_up(self) -> None:
        """Update on the step that was last recorded, if it is new. Each session must have played a candidate."""
        if self._step == self._sessions.step:
            return
        item, reward = self._sessions.items[:, self._step], self._sessions.rewards[:, self._step, None]
        choice = (self.candidates == item[:, None]).max(1, keepdim=True).indices
        noise, overexposure, expected = (
            table.gather(1, choice) for table in (self._noise, self.overexposure, self.interest)
        )
        factors = self._factors[:, : self._rank + self._step]
        chosen = factors.gather(2, choice[:, None].expand(-1, factors.shape[1], 1))
        chosen[:, self._rank :].neg_()
        covariance = (chosen.mT @ factors)[:, 0].scatter_add_(1, choice, noise)
        spread = (covariance.gather(1, choice).clamp_min(0) + _JITTER * noise).sqrt()
        self._factors[:, factors.shape[1]] = lesson = covariance / spread
        self.interest = self.interest.addcmul(lesson, (reward * (1 + overexposure) - expected) / spread)
        self.variance = self.variance.addcmul(lesson, lesson, value=-1).clamp_min_(0)
        self._step += 1
        self._expect(self._running.after(item))

    def _expect(self, repetition: Tensor) -> None:
        uncertainty = self._prior.uncertainty
        self.repetition, self.overexposure = repetition, self._strength * repetition
        self.reward = satisfaction(self.interest.clamp(uncertainty.lowest, uncertainty.highest), self.overexposure)
