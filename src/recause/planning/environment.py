"""Sessions played all at once, as tensors. The true environment and the simulator are the same class."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

from recause.config import Config
from recause.data.log import Log, tag_matrix
from recause.data.truth import Truth
from recause.errors import RecauseError
from recause.planning.exit_rules import ExitConfig, ExitRule, make_exit_rule
from recause.planning.overexposure import satisfaction, similarity_table, step_fading
from recause.planning.user_model import Fatigue
from recause.storage import Stored

MAX_ITEMS = 20_000

Mode = Literal["no_repeat", "free", "fixed_length"]


class EnvironmentConfig(Config):
    protocol: Literal["standard", "published"] = "standard"
    horizon: int = Field(30, ge=1, le=1000, description="The most items in a session")
    fixed_length: int = Field(10, ge=1, description="The length of a session that ignores the exit rule")
    exit: ExitConfig = ExitConfig()


class Rules(Stored):
    """What every policy may know about an environment."""

    config: EnvironmentConfig
    exit: ExitRule
    tags: Tensor  # [items, tags] of bool

    @cached_property
    def similarity(self) -> Tensor:
        return similarity_table(self.tags)


class Sessions:
    """What a policy sees of a batch of sessions. Entries past a session's `length` mean nothing."""

    def __init__(self, rules: Rules, users: Tensor, no_repeat: Tensor, horizon: int) -> None:
        self.rules, self.users, self.no_repeat, self.horizon = rules, users, no_repeat, horizon
        self.step = 0
        self.items = torch.zeros(len(users), horizon, dtype=torch.long)
        self.rewards = torch.zeros(len(users), horizon)
        self.length = torch.zeros(len(users), dtype=torch.long)
        self.left = torch.zeros(len(users), dtype=torch.bool)  # by the exit rule, and not because time ran out
        self.shown = torch.zeros(len(users), len(rules.tags), dtype=torch.bool)
        self.would_exit = torch.zeros_like(self.shown)

    @property
    def over(self) -> bool:
        return self.step == self.horizon or bool(self.left.all())

    @property
    def masked(self) -> Tensor:
        """Items that may not be played now: [sessions, items]."""
        return self.shown & self.no_repeat[:, None]

    def record(self, items: Tensor, rewards: Tensor, exits: bool = True) -> None:
        """Add a step. The reward of the item that makes a user leave still counts."""
        self.items[:, self.step] = items
        self.rewards[:, self.step] = rewards * ~self.left
        self.length += ~self.left
        self.shown.scatter_(1, items[:, None], True)
        self.step += 1
        if exits:
            self.left |= self.would_exit.gather(1, items[:, None])[:, 0]
        self.would_exit = self.rules.exit.ends(self.items[:, : self.step])


# Called once per step, in order. Returns one item per session.
Actor = Callable[[Sessions], Tensor]


@dataclass(frozen=True)
class Environment:
    rules: Rules
    interest: Tensor  # [users, items]
    fatigue: Fatigue | None

    @cached_property
    def _log_fading(self) -> Tensor:
        assert self.fatigue is not None
        return step_fading(self.rules.similarity, self.fatigue.decay_steps).log()

    def reward(self, sessions: Sessions, items: Tensor) -> Tensor:
        """What playing items [sessions] earns at this step."""
        interest = self.interest[sessions.users, items]
        if self.fatigue is None:
            return interest
        log_fading = self._log_fading[sessions.items[:, : sessions.step], items[:, None]]
        repetition = (log_fading * torch.arange(sessions.step, 0, -1)).exp().sum(1)
        return satisfaction(interest, self.fatigue.strength(sessions.users, items) * repetition)

    def all_rewards(self, sessions: Sessions) -> Tensor:
        """What each item would earn at this step: [sessions, items]."""
        interest = self.interest[sessions.users]
        if self.fatigue is None:
            return interest
        repetition = torch.zeros_like(interest)
        for step in range(sessions.step):
            effect = self._log_fading.index_select(0, sessions.items[:, step]).mul_(sessions.step - step)
            repetition += effect.clamp_min_(-30).exp_()
        strength = self.fatigue.strength(sessions.users[:, None], torch.arange(interest.shape[1]))
        return satisfaction(interest, strength * repetition)

    def run(self, actor: Actor, sessions: Sessions, exits: bool = True) -> Sessions:
        while not sessions.over:
            items = actor(sessions)
            if (sessions.shown.gather(1, items[:, None])[:, 0] & sessions.no_repeat).any():
                raise RecauseError("A policy repeated an item in a mode that forbids it.")
            sessions.record(items, self.reward(sessions, items), exits)
        return sessions

    def play(self, actor: Actor, users: Tensor, mode: Mode) -> Sessions:
        config, fixed = self.rules.config, mode == "fixed_length"
        no_repeat = torch.full((len(users),), mode != "free")
        horizon = min(config.fixed_length, config.horizon) if fixed else config.horizon
        return self.run(actor, Sessions(self.rules, users, no_repeat, horizon), exits=not fixed)


def make_rules(config: EnvironmentConfig, log: Log, truth: Truth) -> Rules:
    if not config.horizon <= len(log.items) <= MAX_ITEMS:
        raise RecauseError(
            f"Planning needs from horizon ({config.horizon}) to {MAX_ITEMS:,} items, not {len(log.items):,}."
        )
    tags = torch.from_numpy(tag_matrix(log.items))
    exit_rule = make_exit_rule(config.exit, tags, torch.tensor(truth.reward), config.protocol == "published")
    return Rules(config=config, exit=exit_rule, tags=tags)


def true_environment(rules: Rules, truth: Truth) -> Environment:
    fatigue = None
    if boredom := truth.boredom:
        fatigue = Fatigue(
            sensitivity=torch.tensor(boredom.sensitivity),
            unendurableness=torch.tensor(boredom.unendurableness),
            decay_steps=boredom.decay_seconds / boredom.step_seconds,
        )
    return Environment(rules, torch.tensor(truth.reward), fatigue)
