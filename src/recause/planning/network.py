"""The planning policy: it scores each user's candidates from the tracker's state and the session's belief."""

from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from recause.devices import draw
from recause.planning.belief import Belief, SessionPrior
from recause.planning.environment import EnvironmentSpec, Sessions
from recause.planning.ppo import NetworkConfig
from recause.planning.tracker import StateTracker

# Each feature of a candidate, and its weight before training: the policy starts as a soft `avoid-adaptive`.
_FEATURES = {"reward": 1, "would_exit": -1, "boredom": 0, "doubt": 0, "repetition": 0, "shown": 0, "crowding": 0}
_SHARPNESS = 15  # good policies are nearly greedy
_EXIT_SIZE = 8
_FAVOURITES = 8
_MASKED = -1e9


class Observation(NamedTuple):
    """What the network sees of the candidates, over any number of steps of a batch of sessions."""

    features: Tensor  # [sessions, steps, features, candidates]; the softmax head has none
    masked: Tensor  # [sessions, steps, candidates]
    prospects: Tensor  # [sessions, steps, 2]: the best and the mean expected reward


class ActorCritic(nn.Module):
    """The planner's policy and value network.

    No weight belongs to one user, so it also plans for users whom it never met in training.
    """

    def __init__(
        self, rules: EnvironmentSpec, config: NetworkConfig, reward_scale: float, interest_scale: float
    ) -> None:
        super().__init__()
        self.config, self.reward_scale, self.interest_scale = config, reward_scale, interest_scale
        width, self._tags = config.width, rules.tags
        self.item_vectors = nn.Parameter(0.1 * torch.randn(len(rules.tags), width))
        self.tag_vectors = nn.Parameter(0.1 * torch.randn(rules.tags.shape[1], width))
        self.tracker = StateTracker(width + 2, width, config.layers, rules.config.horizon)
        self.trunk = nn.Sequential(nn.Linear(width + 2, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU())
        self.actor = nn.Linear(64, width if config.head == "softmax" else len(_FEATURES))
        self.critic = nn.Linear(64, 1)
        for parameter in self.actor.parameters():
            nn.init.zeros_(parameter)
        self.first_weights = torch.tensor(list(_FEATURES.values()))

    def vectors(self, items: Tensor) -> Tensor:
        """Embed items [...] by id and tags: [..., width]."""
        return embedding(items, self.item_vectors) + embedding(items, self._tags).float() @ self.tag_vectors

    def user_token(self, prior: SessionPrior, users: Tensor, no_repeat: Tensor) -> Tensor:
        """Build the first token [sessions, width] from the user's best items, their sensitivity and the mode."""
        taste = self.vectors(prior.candidates[users, :_FAVOURITES]).mean(1)
        sensitivity = prior.fatigue.sensitivity[users].log1p()
        return self.tracker.user_token(torch.column_stack([taste, sensitivity, no_repeat]))

    def item_token(self, items: Tensor, rewards: Tensor) -> Tensor:
        return self.tracker.item_token(self.vectors(items), rewards / self.reward_scale)

    def decide(self, states: Tensor, candidates: Tensor, seen: Observation) -> tuple[Tensor, Tensor]:
        """Map states [sessions, steps, width] to logits [sessions, steps, candidates] and values [sessions, steps]."""
        hidden = self.trunk(torch.cat([states, seen.prospects], dim=2))
        if self.config.head == "softmax":
            scores = self.actor(hidden) @ self.vectors(torch.arange(len(self._tags))).T
            logits = scores.gather(2, candidates[:, None].expand_as(seen.masked))
        else:
            weights = _SHARPNESS * (self.first_weights + self.actor(hidden))
            logits = (weights[:, :, None] @ seen.features).squeeze(2)
        return logits.add(seen.masked, alpha=_MASKED), self.critic(hidden).squeeze(2)


class PolicyStepper:
    """Steps a network through one batch of sessions, keeping the tracker's keys and values."""

    def __init__(self, network: ActorCritic, prior: SessionPrior, sessions: Sessions) -> None:
        self._network, self._prior, self._sessions = network, prior, sessions
        self.belief = Belief(prior, sessions)
        self._memory = network.tracker.new_memory(len(sessions.users))

    @cached_property
    def _crowding(self) -> Tensor:
        return 4 * self._prior.crowding.index_select(0, self._sessions.users)

    def look(self) -> tuple[Tensor, Tensor, Observation]:
        """Advance one step, and return logits [sessions, candidates], values, and what was seen.

        Call it once per step, without gradients.
        """
        network, sessions, step = self._network, self._sessions, self._sessions.step
        if step == 0:
            token = network.user_token(self._prior, sessions.users, sessions.no_repeat)
        else:
            token = network.item_token(sessions.items[:, step - 1], sessions.rewards[:, step - 1])
        self.belief.catch_up()
        seen = self._observe()
        logits, values = network.decide(network.tracker.step(token, self._memory, step), self.belief.candidates, seen)
        return logits[:, 0], values, seen

    @torch.inference_mode()
    def choose(self, generator: torch.Generator) -> Tensor:
        """Advance one step in place of `look`, and return each session's most likely item.

        The softmax head cannot see the exit rule, so it samples.
        """
        logits, _, _ = self.look()
        choice = draw(logits, generator) if self._network.config.head == "softmax" else logits.argmax(1)
        return self.belief.candidates.gather(1, choice[:, None])[:, 0]

    def _observe(self) -> Observation:
        reward, masked = self.belief.reward, self.belief.shortlist.pick(self._sessions.masked)
        best = reward.masked_fill(masked, 0).amax(1, keepdim=True)
        prospects = torch.column_stack([best, reward.mean(1)]) / self._network.reward_scale - 1
        features = reward[:, None][:, :0] if self._network.config.head == "softmax" else self._features(best)
        return Observation(features[:, None], masked[:, None], prospects[:, None])

    def _features(self, best: Tensor) -> Tensor:
        belief, sessions, scale = self.belief, self._sessions, self._network.interest_scale
        gap = (belief.reward - best) / scale
        # An exit outweighs any gap between candidates, but at the last step it costs nothing.
        exit_cost = (1 - gap.amin(1, keepdim=True)).clamp_min(_EXIT_SIZE) * (sessions.step < sessions.horizon - 1)
        features = {
            "reward": gap,
            "would_exit": exit_cost * sessions.would_exit(belief.shortlist),
            "boredom": (belief.interest - belief.reward) / scale,
            "doubt": belief.variance.sqrt() / scale,
            "repetition": belief.repetition.log1p(),
            "shown": belief.shortlist.pick(sessions.shown).float(),
            "crowding": self._crowding,
        }
        return torch.stack([features[name] for name in _FEATURES], dim=1)
