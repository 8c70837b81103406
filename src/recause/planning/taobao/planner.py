"""The planning policy for continuous actions: a Gaussian around what the tracker's state suggests.

It draws again, a few times, while the exit rule says yes. PPO sees all draws up to the one played as the action.
"""

import torch
from torch import Tensor, nn

from recause.data.sources.taobao import ACTION_SIZE, MOST_CLICKS, USER_SIZE
from recause.devices import seeded
from recause.planning.belief import SimulatorConfig, Variant
from recause.planning.environment import EnvironmentConfig
from recause.planning.overexposure import satisfaction
from recause.planning.ppo import TWINS, NetworkConfig, Rollout
from recause.planning.taobao.environment import ActionSessions, ActionSpec
from recause.planning.taobao.users import ActionModel, repetition
from recause.planning.tracker import StateTracker

_DRAWS = 6
_SPREAD = 2.0  # actions are clipped to [-1, 1], so a wide Gaussian plays corners, which are far apart


class GaussianActorCritic(nn.Module):
    """The policy and value network for continuous actions, with the simulator that it trains in."""

    def __init__(self, rules: EnvironmentConfig, model: ActionModel, variant: Variant, config: NetworkConfig) -> None:
        super().__init__()
        self.rules, self.horizon, self.reward_scale = rules, rules.horizon, MOST_CLICKS / 2
        self._users, self._interest, self.variant = model.users, model.network().forward, variant
        self.tracker = StateTracker(USER_SIZE, config.width, config.layers, rules.horizon)
        self.action_vector = nn.Linear(ACTION_SIZE, config.width)
        self.trunk = nn.Sequential(nn.Linear(config.width + USER_SIZE, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU())
        self.actor, self.critic = nn.Linear(64, ACTION_SIZE), nn.Linear(64, 1)
        for parameter in self.actor.parameters():
            nn.init.zeros_(parameter)
        self.log_spread = nn.Parameter(torch.zeros(ACTION_SIZE))

    def played_tokens(self, actions: Tensor, rewards: Tensor) -> Tensor:
        return self.tracker.item_token(self.action_vector(actions), rewards / self.reward_scale)

    def decide(self, states: Tensor, users: Tensor) -> tuple[torch.distributions.Normal, Tensor]:
        """Map states [sessions, steps, width] to the actions' distribution [sessions, steps, 1, 27], and values."""
        hidden = self.trunk(torch.cat([states, users[:, None].expand(-1, states.shape[1], -1)], dim=2))
        law = torch.distributions.Normal(
            _SPREAD * self.actor(hidden)[:, :, None], _SPREAD * self.log_spread.exp(), False
        )
        return law, self.critic(hidden)[..., 0]

    def roll_out(self, count: int, generator: torch.Generator) -> Rollout:
        users = self._users[torch.randint(len(self._users), (count // TWINS,), generator=generator)]
        sessions = ActionSessions(self.rules, users.repeat_interleave(TWINS, dim=0))
        stepper, steps, variant = GaussianStepper(self, sessions, generator), [], self.variant
        while not sessions.over:
            actions, *seen = stepper.act()
            earlier = repetition(actions, sessions.actions[:, : sessions.step], variant.decay_steps or 1).sum(1)
            expected = satisfaction(
                self._interest(sessions.users, sessions.states[:, -1], actions), variant.strength * earlier
            )
            clicks = torch.binomial(torch.full_like(expected, MOST_CLICKS), expected / MOST_CLICKS, generator)
            sessions.record(actions, torch.column_stack([clicks, torch.zeros(count)]))
            steps.append((*seen, expected[:, None]))
        draws, used, log_probabilities, values, rewards = (torch.cat(part, 1) for part in zip(*steps, strict=True))
        live = torch.arange(sessions.step) < sessions.length[:, None]

        def replay(batch: slice) -> tuple[Tensor, Tensor]:
            played = self.played_tokens(
                *(history[batch, : sessions.step - 1] for history in (sessions.actions, sessions.rewards))
            )
            states = self.tracker(torch.cat([self.tracker.user_token(sessions.users[batch])[:, None], played], dim=1))
            law, values = self.decide(states, sessions.users[batch])
            return (law.log_prob(draws[batch]).sum(3) * used[batch]).sum(2), values

        return Rollout(rewards * live, values, log_probabilities, live, replay)


class GaussianStepper:
    """Steps a network through one batch of sessions, keeping the tracker's keys and values."""

    def __init__(self, network: GaussianActorCritic, sessions: ActionSessions, generator: torch.Generator) -> None:
        self._network, self._sessions, self._generator = network, sessions, generator
        self._memory = network.tracker.new_memory(len(sessions.users))

    @torch.no_grad()
    def act(self) -> tuple[Tensor, ...]:
        """Advance one step, and return the actions to play.

        After them come, each with an axis for the step: the draws, which were used, their log probability, and values.
        """
        network, sessions, step = self._network, self._sessions, self._sessions.step
        if step == 0:
            token = network.tracker.user_token(sessions.users)
        else:
            token = network.played_tokens(sessions.actions[:, step - 1], sessions.rewards[:, step - 1])
        law, values = network.decide(network.tracker.step(token, self._memory, step), sessions.users)
        draws = law.mean + law.stddev * torch.randn(len(token), 1, _DRAWS, ACTION_SIZE, generator=self._generator)
        played = sessions.would_exit(draws[:, 0]).cumprod(1).sum(1).clamp(max=_DRAWS - 1)
        used = (torch.arange(_DRAWS) <= played[:, None])[:, None]
        actions = draws[torch.arange(len(token)), 0, played].clamp(-1, 1)
        return actions, draws, used, (law.log_prob(draws).sum(3) * used).sum(2), values


def make_agents(
    rules: ActionSpec, model: ActionModel, simulator: SimulatorConfig, network: NetworkConfig, seed: int = 0
) -> list[GaussianActorCritic]:
    """Build an untrained planner for each variant of the simulator."""
    with seeded(seed):
        return [
            GaussianActorCritic(rules.config, model, variant, network) for variant in simulator.variants(model.kind)
        ]
