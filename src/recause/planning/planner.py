"""The planning policy: it scores each user's candidates from the tracker's state and the session's belief."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from recause.planning.environment import Rules, Sessions
from recause.planning.outlook import Belief, Outlook, SimulatorConfig, outlooks
from recause.planning.overexposure import satisfaction
from recause.planning.ppo import TWINS, NetworkConfig, Rollout
from recause.planning.seeding import draw, seeded
from recause.planning.tracker import StateTracker
from recause.planning.users.model import UserModel

# Each feature of a candidate, and its weight before training: the policy starts as a soft `avoid-adaptive`.
_FEATURES = {"reward": 1, "would_exit": -1, "boredom": 0, "doubt": 0, "repetition": 0, "shown": 0, "crowding": 0}
_SHARPNESS = 15  # good policies are nearly greedy
_EXIT_SIZE = 8
_MASKED = -1e9


class Observation(NamedTuple):
    """Any number of steps of a batch of sessions."""

    features: Tensor  # [sessions, steps, features, candidates]
    masked: Tensor  # [sessions, steps, candidates]
    prospects: Tensor  # [sessions, steps, 2]: the best and the mean expected reward


class ActorCritic(nn.Module):
    def __init__(self, outlook: Outlook, config: NetworkConfig) -> None:
        super().__init__()
        rules, width = outlook.rules, config.width
        self.outlook, self.config, self.horizon = outlook, config, rules.config.horizon
        self.variant = outlook.variant
        self.reward_scale = float(outlook.interest[:, : self.horizon].abs().mean().clamp_min(1e-6))
        self.interest_scale = float(outlook.interest.std(1).mean().clamp_min(1e-6))

        self.user_vectors = nn.Parameter(1e-4 * torch.randn(len(outlook.interest), width))
        self.item_vectors = nn.Parameter(0.1 * torch.randn(len(rules.tags), width))
        self.tag_vectors = nn.Parameter(0.1 * torch.randn(rules.tags.shape[1], width))
        self.tracker = StateTracker(width + 2, width, config.layers, self.horizon)
        self.trunk = nn.Sequential(nn.Linear(width + 2, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU())
        self.actor = nn.Linear(64, width if config.head == "softmax" else len(_FEATURES))
        self.critic = nn.Linear(64, 1)
        for parameter in self.actor.parameters():
            nn.init.zeros_(parameter)
        self.first_weights = torch.tensor(list(_FEATURES.values()))

    def items(self) -> Tensor:
        """[items, width]."""
        return self.item_vectors + self.outlook.rules.tags.float() @ self.tag_vectors

    def user_token(self, users: Tensor, no_repeat: Tensor) -> Tensor:
        """[sessions, 1, width], from the user's vector, their sensitivity and the mode."""
        sensitivity = self.outlook.fatigue.sensitivity[users].log1p()
        return self.tracker.user_token(
            torch.column_stack([self.user_vectors.index_select(0, users), sensitivity, no_repeat])
        )[:, None]

    def decide(self, states: Tensor, users: Tensor, seen: Observation) -> tuple[Tensor, Tensor]:
        """states [sessions, steps, width] -> logits [sessions, steps, candidates] and values [sessions, steps]."""
        hidden = self.trunk(torch.cat([states, seen.prospects], dim=2))
        if self.config.head == "softmax":
            order = self.outlook.candidates[users, None].expand_as(seen.masked)
            logits = (self.actor(hidden) @ self.items().T).gather(2, order)
        else:
            weights = _SHARPNESS * (self.first_weights + self.actor(hidden))
            logits = (weights[:, :, None] @ seen.features)[:, :, 0]
        return logits.masked_fill(seen.masked, _MASKED), self.critic(hidden)[..., 0]

    def roll_out(self, count: int, generator: torch.Generator) -> Rollout:
        """The simulator: each session's user is drawn from the user model's uncertainty, and grows bored.

        Half of the sessions forbid repeats, so one policy is trained with each mask that it will meet.
        """
        users = torch.randint(len(self.outlook.interest), (count // TWINS,), generator=generator).repeat_interleave(
            TWINS
        )
        sessions = Sessions(self.outlook.rules, users, torch.arange(count) // TWINS % 2 == 0, self.horizon)
        pilot, steps = Pilot(self, sessions), []
        belief, every = pilot.belief, torch.arange(count)
        imagined = belief.imagine(generator)[::TWINS].repeat_interleave(TWINS, dim=0)
        while not sessions.over:
            logits, values, seen = pilot.look()
            at = every, draw(logits, generator)
            # Learning from the expected reward is unbiased, and far less noisy than learning from the drawn one.
            steps.append(
                (*seen, *(own[:, None] for own in (at[1], logits.log_softmax(1)[at], values, belief.reward[at])))
            )
            sessions.record(belief.candidates[at], satisfaction(imagined[at], belief.overexposure[at]))
        *observed, actions, log_probabilities, values, rewards = (
            torch.cat(part, 1) for part in zip(*steps, strict=True)
        )
        live = torch.arange(sessions.step) < sessions.length[:, None]

        def replay(batch: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            """Whole sessions in one causal pass, so that the tracker gets exact gradients."""
            played, felt = sessions.items[batch, : sessions.step - 1], sessions.rewards[batch, : sessions.step - 1]
            vectors = self.items().index_select(0, played.flatten()).view(*played.shape, self.config.width)
            first = self.user_token(users[batch], sessions.no_repeat[batch])
            states = self.tracker(torch.cat([first, self.tracker.item_token(vectors, felt / self.reward_scale)], dim=1))
            logits, values = self.decide(
                states, users[batch], Observation(*(own.index_select(0, batch) for own in observed))
            )
            logs = logits.log_softmax(2)
            entropy = -(logs.detach().exp() * logs.detach()).sum(2)
            return logs.gather(2, actions[batch, :, None])[:, :, 0], values, entropy

        return Rollout(rewards * live, values, log_probabilities, live, replay)


class Pilot:
    """Steps a network through one batch of sessions, keeping the tracker's keys and values."""

    @torch.no_grad()
    def __init__(self, network: ActorCritic, sessions: Sessions) -> None:
        self._network, self._sessions = network, sessions
        self.belief = Belief(network.outlook, sessions)
        self._vectors = network.items()
        self._memory = network.tracker.new_memory(len(sessions.users))
        # How much each candidate is like the user's best items, whose turn it would spoil.
        candidates, similarity = self.belief.candidates, sessions.rules.similarity
        self._crowding = similarity.take(
            candidates[:, : network.horizon, None] * len(similarity) + candidates[:, None]
        ).mean(1)

    @torch.no_grad()
    def look(self) -> tuple[Tensor, Tensor, Observation]:
        """Call once per step. Returns logits [sessions, candidates], values [sessions], and what was seen."""
        network, sessions, step = self._network, self._sessions, self._sessions.step
        if step == 0:
            token = network.user_token(sessions.users, sessions.no_repeat)
        else:
            item, reward = sessions.items[:, step - 1], sessions.rewards[:, step - 1]
            token = network.tracker.item_token(self._vectors[item], reward / network.reward_scale)[:, None]
        self.belief.catch_up()
        seen = self._observe()
        logits, values = network.decide(network.tracker(token, self._memory, step), sessions.users, seen)
        return logits[:, 0], values[:, 0], seen

    def _observe(self) -> Observation:
        belief, sessions, scale = self.belief, self._sessions, self._network.interest_scale
        reward, masked = belief.reward, sessions.masked.gather(1, belief.candidates)
        best = reward.masked_fill(masked, 0).amax(1, keepdim=True)
        # An exit outweighs any gap between candidates, but at the last step it costs nothing.
        widest_gap = (best - reward.amin(1, keepdim=True)) / scale
        exit_cost = (widest_gap + 1).clamp_min(_EXIT_SIZE) * (sessions.step < sessions.horizon - 1)
        features = {
            "reward": (reward - best) / scale,
            "would_exit": exit_cost * sessions.would_exit.gather(1, belief.candidates),
            "boredom": (belief.interest - reward) / scale,
            "doubt": belief.variance.sqrt() / scale,
            "repetition": belief.repetition.log1p(),
            "shown": sessions.shown.gather(1, belief.candidates),
            "crowding": 4 * self._crowding,
        }
        prospects = torch.column_stack([best, reward.mean(1)]) / self._network.reward_scale - 1
        stacked = torch.stack([features[name] for name in _FEATURES], dim=1)
        return Observation(stacked[:, None], masked[:, None], prospects[:, None])


def make_agents(
    rules: Rules, model: UserModel, simulator: SimulatorConfig, network: NetworkConfig, seed: int = 0
) -> list[ActorCritic]:
    """An untrained planner for each variant of the simulator."""
    count = len(rules.tags) if network.head == "softmax" else None
    with seeded(seed):
        return [ActorCritic(outlook, network) for outlook in outlooks(rules, model, simulator, count)]
