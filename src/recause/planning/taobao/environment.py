"""VirtualTaobao's users, played all at once as tensors."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import leaky_relu, linear, one_hot

from recause import devices
from recause.data.sources.taobao import ACTION_SIZE, MOST_CLICKS, ActionLog, Networks, TaobaoConfig
from recause.devices import draw
from recause.planning.environment import Actor, EnvironmentConfig, Mode
from recause.planning.play import SessionResults, step_table
from recause.planning.policies.core import Policy
from recause.storage import Stored

PLAYERS = 1000
_GROUPS = (8, 8, 11, 11, 11, 11, 2, 2, 3, 18, 3)  # a user is one choice from each


class ActionSpec(Stored):
    """The name and settings of an environment with continuous actions."""

    KIND = "ActionRules"

    name: str
    config: EnvironmentConfig


class ActionSessions:
    """What a policy sees of a batch of sessions. Entries past a session's `length` mean nothing."""

    def __init__(self, config: EnvironmentConfig, users: Tensor) -> None:
        self.config, self.users, self.step = config, users, 0
        self.actions = torch.zeros(len(users), config.horizon, ACTION_SIZE)
        self.rewards = torch.zeros(len(users), config.horizon)
        self.responses = torch.zeros(len(users), 2)  # the last clicks, and VirtualTaobao's second value
        self.length = torch.zeros(len(users), dtype=torch.long)
        self.left = torch.zeros(len(users), dtype=torch.bool)

    @property
    def over(self) -> bool:
        return self.step == self.config.horizon or bool(self.left.all())

    @property
    def states(self) -> Tensor:
        return torch.column_stack([self.users, self.responses, torch.full((len(self.users),), self.step)])

    def would_exit(self, actions: Tensor) -> Tensor:
        """Whether each of actions [sessions, n, 27] would be the last: [sessions, n].

        The published window is one shorter than it says.
        """
        rule = self.config.exit
        window = rule.window - (self.config.protocol == "published")
        recent = self.actions[:, max(0, self.step - window) : self.step]
        return (torch.cdist(actions.clamp(-1, 1), recent) <= rule.distance).sum(2) > rule.tolerance

    def record(self, actions: Tensor, responses: Tensor) -> None:
        """Add a step. The reward of the action that makes a user leave still counts."""
        leaving = self.would_exit(actions[:, None])[:, 0]
        self.actions[:, self.step], self.responses = actions.clamp(-1, 1), responses
        self.rewards[:, self.step] = responses[:, 0] * ~self.left
        self.length += ~self.left
        self.left |= leaving
        self.step += 1


@dataclass(frozen=True)
class Taobao:
    """The VirtualTaobao environment, whose networks generate users and their responses."""

    networks: Networks
    config: EnvironmentConfig
    name: str = "taobao"

    def draw_users(self, count: int, generator: torch.Generator) -> Tensor:
        logits = _forward(self.networks.generator, torch.rand(count, 128, generator=generator)).split(_GROUPS, dim=1)
        return torch.cat([one_hot(draw(group, generator), group.shape[1]) for group in logits], dim=1).float()

    def interest(self, users: Tensor, step: Tensor, actions: Tensor) -> Tensor:
        """Return the expected clicks on each user's action."""
        return self._logits(users, step, actions)[0].softmax(1) @ torch.arange(MOST_CLICKS + 1.0)

    def respond(self, sessions: ActionSessions, actions: Tensor, generator: torch.Generator) -> None:
        """Draw each user's response to their action, and record the step."""
        logits = self._logits(sessions.users, sessions.states[:, -1], actions.clamp(-1, 1))
        sessions.record(actions, torch.column_stack([draw(part, generator) for part in logits]).float())

    def play(self, start: Callable[[ActionSessions], Actor], generator: torch.Generator) -> ActionSessions:
        """Play `PLAYERS` sessions to their end. Every policy and seed meets the same users."""
        sessions = ActionSessions(self.config, self.draw_users(PLAYERS, devices.generator(2**31)))
        act = start(sessions)
        while not sessions.over:
            self.respond(sessions, act(), generator)
        return sessions

    def _logits(self, users: Tensor, step: Tensor, actions: Tensor) -> Sequence[Tensor]:
        return _forward(self.networks.action, torch.column_stack([users, step, actions])).split(MOST_CLICKS + 1, dim=1)


def _forward(layers: Sequence[tuple[Tensor, Tensor]], values: Tensor) -> Tensor:
    for weight, bias in layers[:-1]:
        values = leaky_relu(linear(values, weight, bias), 0.01)
    return linear(values, *layers[-1])


def make_spec(config: EnvironmentConfig, log: ActionLog, truth: Networks, name: str) -> ActionSpec:
    return ActionSpec(name=name if log.is_published else f"{name}-uniform-log", config=config)


def make_environment(spec: ActionSpec, truth: Networks) -> Taobao:
    return Taobao(truth, spec.config, spec.name)


def play_all(
    policy: Policy, contenders: Iterable[tuple[str, Any]], world: Taobao, seed: int, modes: Sequence[Mode] = ()
) -> SessionResults:
    """Play each contender. Actions never repeat exactly, so `free` is the only mode, whatever `modes` has."""
    tables = {}
    for label, knowledge in contenders:
        generator = devices.generator(seed)
        sessions = world.play(policy.knowing(knowledge, generator), generator)
        tables[label] = step_table(torch.arange(PLAYERS), sessions.length, sessions.left, reward=sessions.rewards)
    return SessionResults.of(world.name, world.config.protocol, policy.name, None, seed, {"free": tables})


def uniform_log(networks: Networks, config: TaobaoConfig) -> ActionLog:
    """Generate a log of actions drawn uniformly from [-1, 1], blind to reward. No user leaves."""
    generator = devices.generator(config.seed)
    rule = {"tolerance": config.steps}
    world = Taobao(networks, EnvironmentConfig.parse({"horizon": config.steps, "exit": rule}))
    sessions, states = ActionSessions(world.config, world.draw_users(config.sessions, generator)), []
    while not sessions.over:
        states.append(sessions.states)
        world.respond(sessions, 2 * torch.rand(config.sessions, ACTION_SIZE, generator=generator) - 1, generator)
    return ActionLog(
        states=torch.stack(states, dim=1).flatten(0, 1),
        actions=sessions.actions.flatten(0, 1),
        clicks=sessions.rewards.flatten(),
        is_published=False,
    )
