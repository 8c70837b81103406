"""The planning policy: it scores each user's best candidates from the tracker's state."""

from typing import Literal, NamedTuple

import pandas as pd
import torch
from pydantic import Field
from torch import Tensor, nn

from recause.config import Config
from recause.planning.environment import Rules, Sessions
from recause.planning.overexposure import satisfaction, step_fading
from recause.planning.seeding import seeded
from recause.planning.tracker import StateTracker
from recause.planning.user_model import Fatigue
from recause.storage import Stored

_FEATURES = 5
_SHARPNESS = 10  # good policies are nearly greedy; this lets Adam's small steps get there
_MASKED = -1e9
_DEFAULT_DECAY_STEPS = 4


class NetworkConfig(Config):
    head: Literal["candidates", "softmax"] = Field("candidates", description="`softmax` is CIRS's own")
    candidates: int = Field(128, ge=2, description="Items per user that the `candidates` head scores")
    width: int = Field(32, ge=8, le=1024, multiple_of=8)
    layers: int = Field(2, ge=1, le=16)


class Outlook(Stored):
    """What a planner takes from its user model."""

    candidates: Tensor  # [users, candidates], best first
    interest: Tensor  # [users, candidates]
    fatigue: Fatigue | None

    @classmethod
    def of(cls, interest: Tensor, fatigue: Fatigue | None, config: NetworkConfig, horizon: int) -> "Outlook":
        count = interest.shape[1] if config.head == "softmax" else max(config.candidates, horizon)
        best = interest.topk(min(count, interest.shape[1]))
        return cls(candidates=best.indices, interest=best.values, fatigue=fatigue)


class Observation(NamedTuple):
    """Any number of steps of a batch of sessions."""

    features: Tensor  # [sessions, steps, features, candidates]
    masked: Tensor  # [sessions, steps, candidates]


class ActorCritic(nn.Module):
    def __init__(self, config: NetworkConfig, rules: Rules, outlook: Outlook) -> None:
        super().__init__()
        self.config, self.rules, self.outlook = config, rules, outlook
        self.reward_scale = float(outlook.interest.abs().mean().clamp_min(1e-6))
        self.interest_scale = float(outlook.interest.std(1).mean().clamp_min(1e-6))
        fatigue, width = outlook.fatigue, config.width
        self.fading = step_fading(rules.similarity, fatigue.decay_steps if fatigue else _DEFAULT_DECAY_STEPS)

        self.user_vectors = nn.Parameter(1e-4 * torch.randn(len(outlook.interest), width))
        self.item_vectors = nn.Parameter(0.1 * torch.randn(len(rules.tags), width))
        self.tag_vectors = nn.Parameter(0.1 * torch.randn(rules.tags.shape[1], width))
        self.tracker = StateTracker(width + 4, width, config.layers, rules.config.horizon)
        self.trunk = nn.Sequential(nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU())
        self.query, self.weighing = nn.Linear(64, width), nn.Linear(64, _FEATURES)
        self.critic = nn.Linear(64, 1)
        for parameter in (*self.query.parameters(), *self.weighing.parameters()):
            nn.init.zeros_(parameter)  # start uniform over the candidates

    def items(self) -> Tensor:
        """[items, width]."""
        return self.item_vectors + self.rules.tags.float() @ self.tag_vectors

    def user_token(self, users: Tensor, no_repeat: Tensor) -> Tensor:
        """[sessions, 1, width], from the user's vector, interest level, sensitivity and the mode."""
        interest, fatigue = self.outlook.interest[users] / self.reward_scale - 1, self.outlook.fatigue
        sensitivity = fatigue.sensitivity[users].log1p() if fatigue else torch.zeros(len(users))
        vector = self.user_vectors.index_select(0, users)
        features = torch.column_stack([vector, interest[:, 0], interest.mean(1), sensitivity, no_repeat])
        return self.tracker.user_token(features)[:, None]

    def decide(self, states: Tensor, candidates: Tensor, seen: Observation) -> tuple[Tensor, Tensor]:
        """states [sessions, steps, width] and candidate vectors [sessions, candidates, width].

        Returns logits [sessions, steps, candidates], and values [sessions, steps] in whole-session rewards.
        """
        hidden = self.trunk(states)
        logits = self.query(hidden) @ candidates.mT
        if self.config.head == "candidates":
            logits = logits / _SHARPNESS + (_SHARPNESS * self.weighing(hidden)[:, :, None] @ seen.features)[:, :, 0]
        return logits.masked_fill(seen.masked, _MASKED), self.critic(hidden)[..., 0]

    def replay(
        self, users: Tensor, no_repeat: Tensor, items: Tensor, rewards: Tensor, seen: Observation
    ) -> tuple[Tensor, Tensor]:
        """`decide` for whole sessions in one causal pass, so that the tracker gets exact gradients."""
        vectors = self.items()
        played = self.tracker.item_token(_look_up(vectors, items[:, :-1]), rewards[:, :-1] / self.reward_scale)
        states = self.tracker(torch.cat([self.user_token(users, no_repeat), played], dim=1))
        return self.decide(states, _look_up(vectors, self.outlook.candidates[users]), seen)


class Pilot:
    """Steps a network through one batch of sessions, keeping the tracker's keys and values."""

    @torch.no_grad()
    def __init__(self, network: ActorCritic, sessions: Sessions) -> None:
        self._network, self._sessions = network, sessions
        self.candidates = network.outlook.candidates[sessions.users]
        self._interest = network.outlook.interest[sessions.users]
        self._vectors = network.items()
        self._candidate_vectors = self._vectors[self.candidates]
        self._memory = network.tracker.new_memory(len(sessions.users))
        # Per played item: its fading on each candidate, and what is left of its effect.
        self._fading, self._effect = torch.empty(2, sessions.horizon, *self.candidates.shape)
        self._strength = torch.zeros(())
        if fatigue := network.outlook.fatigue:
            self._strength = fatigue.strength(sessions.users[:, None], self.candidates)

    @torch.no_grad()
    def look(self) -> tuple[Tensor, Tensor, Observation]:
        """Call once per step. Returns logits [sessions, candidates], values [sessions], and what was seen."""
        network, sessions, step = self._network, self._sessions, self._sessions.step
        if step == 0:
            token = network.user_token(sessions.users, sessions.no_repeat)
        else:
            item, reward = sessions.items[:, step - 1], sessions.rewards[:, step - 1]
            token = network.tracker.item_token(self._vectors[item], reward / network.reward_scale)[:, None]
            self._fading[step - 1] = network.fading.take(item[:, None] * len(network.fading) + self.candidates)
            self._effect[step - 1] = 1
            # The floor keeps faded effects out of the denormal range, where arithmetic is slow.
            self._effect[:step].mul_(self._fading[:step]).clamp_min_(1e-12)
        seen = self._observe(self._effect[:step].sum(0))
        logits, values = network.decide(network.tracker(token, self._memory, step), self._candidate_vectors, seen)
        return logits[:, 0], values[:, 0], seen

    def _observe(self, repetition: Tensor) -> Observation:
        sessions, scale = self._sessions, self._network.interest_scale
        shown = sessions.shown.gather(1, self.candidates)
        features = [
            (self._interest - self._interest[:, :1]) / scale,
            (satisfaction(self._interest, self._strength * repetition) - self._interest[:, :1]) / scale,
            repetition.log1p(),
            3 * sessions.would_exit.gather(1, self.candidates),
            shown,
        ]
        return Observation(torch.stack(features, dim=1)[:, None], (shown & sessions.no_repeat[:, None])[:, None])


class Planner(Stored):
    """A trained policy."""

    config: NetworkConfig
    outlook: Outlook
    weights: dict[str, Tensor]
    curve: pd.DataFrame  # PPO's diagnostics per round

    def network(self, rules: Rules) -> ActorCritic:
        with seeded(0):
            network = ActorCritic(self.config, rules, self.outlook)
        network.load_state_dict(self.weights)
        return network


def _look_up(table: Tensor, index: Tensor) -> Tensor:
    """`table[index]`, with a backward pass that is fast and adds in a fixed order."""
    return table.index_select(0, index.flatten()).unflatten(0, index.shape)
