"""Sessions played all at once, as tensors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

from recause.config import Config
from recause.errors import RecauseError
from recause.planning.exit_rules import ExitConfig, ExitRule
from recause.planning.overexposure import Fatigue, satisfaction, similarity_table, step_fading
from recause.storage import Stored

Mode = Literal["no_repeat", "free", "fixed_length"]


class EnvironmentConfig(Config):
    protocol: Literal["standard", "published"] = "standard"
    horizon: int = Field(30, ge=1, le=1000, description="The most items in a session")
    fixed_length: int = Field(10, ge=1, description="The length of a session that ignores the exit rule")
    exit: ExitConfig = ExitConfig()


class Rules(Stored):
    """What every policy may know about an environment."""

    name: str
    config: EnvironmentConfig
    exit: ExitRule
    tags: Tensor  # [items, tags] of bool
    dominant: Tensor  # [items] of bool: has one of the tags that dominate the log
    blocked: Tensor | None  # [users, items] of bool: never to be played

    @cached_property
    def similarity(self) -> Tensor:
        return similarity_table(self.tags)


class Sessions:
    """What a policy sees of a batch of sessions. Entries past a session's `length` mean nothing."""

    def __init__(self, rules: Rules, users: Tensor, no_repeat: Tensor, horizon: int, exits: bool = True) -> None:
        self._exits = exits
        self.rules, self.users, self.no_repeat, self.horizon = rules, users, no_repeat, horizon
        self.step = 0
        self.items = torch.zeros(len(users), horizon, dtype=torch.long)
        self.rewards = torch.zeros(len(users), horizon)
        self.length = torch.zeros(len(users), dtype=torch.long)
        self.left = torch.zeros(len(users), dtype=torch.bool)  # by the exit rule, and not because time ran out
        self.shown = torch.zeros(len(users), len(rules.tags), dtype=torch.bool)
        self.would_exit = torch.zeros_like(self.shown)
        self.masked = (
            torch.zeros_like(self.shown) if rules.blocked is None else rules.blocked[users]
        )  # not playable now

    @property
    def over(self) -> bool:
        return self.step == self.horizon or bool(self.left.all())

    def record(self, items: Tensor, rewards: Tensor) -> None:
        """Add a step. The reward of the item that makes a user leave still counts."""
        self.items[:, self.step] = items
        self.rewards[:, self.step] = rewards * ~self.left
        self.length += ~self.left
        self.shown.scatter_(1, items[:, None], True)
        self.masked.scatter_(1, items[:, None], self.no_repeat[:, None])
        self.step += 1
        if self._exits:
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

    def start(self, users: Tensor, mode: Mode) -> Sessions:
        config, fixed = self.rules.config, mode == "fixed_length"
        horizon = min(config.fixed_length, config.horizon) if fixed else config.horizon
        return Sessions(self.rules, users, torch.full((len(users),), mode != "free"), horizon, exits=not fixed)

    def play(self, actor: Actor, users: Tensor, mode: Mode) -> Sessions:
        sessions = self.start(users, mode)
        while not sessions.over:
            items = actor(sessions)
            if sessions.masked.gather(1, items[:, None]).any():
                raise RecauseError("A policy played a masked item: a repeated one, or one from the user's log.")
            sessions.record(items, self.reward(sessions, items))
        return sessions
