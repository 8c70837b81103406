"""The environment in which batches of sessions are played, as tensors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import torch
from pydantic import Field
from torch import Tensor

from recause.config import Config
from recause.errors import RecauseError
from recause.planning.exit_rules import ExitConfig, ExitRule
from recause.planning.overexposure import Fatigue, fading, satisfaction
from recause.planning.tags import Shortlist, Tags
from recause.storage import Stored

Mode = Literal["no_repeat", "free", "fixed_length"]

SIMULATED = "simulated"


class EnvironmentConfig(Config):
    protocol: Literal["standard", "published"] = "standard"
    horizon: int = Field(30, ge=1, le=1000, description="The most items in a session")
    fixed_length: int = Field(10, ge=1, description="The length of a session that ignores the exit rule")
    exit: ExitConfig = ExitConfig()


class EnvironmentSpec(Stored):
    """An environment's settings, items and exit rule: everything but its true rewards."""

    KIND = "Rules"

    name: str
    config: EnvironmentConfig
    exit: ExitRule
    tags: Tensor  # [items, tags] of bool
    dominant: Tensor  # [items] of bool: has one of the tags that dominate the log
    blocked: Tensor | None  # [users, items] of bool: never to be played
    simulated: bool = False  # rewards come from the user model, as no true ones are known

    @property
    def protocol(self) -> str:
        return SIMULATED if self.simulated else self.config.protocol

    def with_blocked(self, blocked: Tensor | None) -> Self:
        """Return the same spec with other users' blocked items. It shares the tags' lists, which are slow to build."""
        rules = self.model_copy(update={"blocked": blocked})
        vars(rules)["_tags"] = self._tags
        return rules

    def shortlist(self, items: Tensor) -> Shortlist:
        return Shortlist(self._tags, items)

    @cached_property
    def all_items(self) -> Shortlist:
        return self.shortlist(torch.arange(len(self.tags))[None])

    @cached_property
    def _tags(self) -> Tags:
        return Tags(self.tags)


class Sessions:
    """What a policy sees of a batch of sessions. Entries past a session's `length` mean nothing."""

    def __init__(
        self, rules: EnvironmentSpec, users: Tensor, no_repeat: Tensor, horizon: int, exits: bool = True
    ) -> None:
        self.rules, self.users, self.no_repeat, self.horizon = rules, users, no_repeat, horizon
        self.step = 0
        self.items = torch.zeros(len(users), horizon, dtype=torch.long)
        self.rewards = torch.zeros(len(users), horizon)
        self.length = torch.zeros(len(users), dtype=torch.long)
        self.left = torch.zeros(len(users), dtype=torch.bool)  # by the exit rule, and not because time ran out
        self.shown = torch.zeros(len(users), len(rules.tags), dtype=torch.bool)
        self.masked = self.shown.clone() if rules.blocked is None else rules.blocked[users]  # not playable now
        self._exits, self._crowded = exits, rules.exit.crowded(self.items[:, :0])

    @property
    def over(self) -> bool:
        return self.step == self.horizon or bool(self.left.all())

    def would_exit(self, among: Shortlist | None = None) -> Tensor:
        """Whether each listed item, or else each of all, would be the last: [sessions, items]."""
        return self.rules.exit.ends(self._crowded, among or self.rules.all_items)

    def record(self, items: Tensor, rewards: Tensor, may_leave: bool = True) -> None:
        """Add a step. The reward of the item that makes a user leave still counts."""
        self.items[:, self.step] = items
        self.rewards[:, self.step] = rewards * ~self.left
        self.length += ~self.left
        self.shown.scatter_(1, items[:, None], True)
        self.masked.scatter_add_(1, items[:, None], self.no_repeat[:, None])
        self.step += 1
        if may_leave:
            self.left |= self.rules.exit.ends_with(self._crowded, items)
        if self._exits:
            self._crowded = self.rules.exit.crowded(self.items[:, : self.step])


# Called once per step of the batch of sessions that it was made for. Returns one item per session.
Actor = Callable[[], Tensor]


@dataclass(frozen=True)
class Environment:
    """Plays sessions under a spec, with rewards from true interest and fatigue."""

    rules: EnvironmentSpec
    interest: Tensor  # [users, items]
    fatigue: Fatigue | None

    def reward(self, sessions: Sessions, items: Tensor) -> Tensor:
        """Return what playing items [sessions] earns at this step."""
        interest = self.interest[sessions.users, items]
        if self.fatigue is None:
            return interest
        similarity = self.rules.shortlist(sessions.items[:, : sessions.step]).similarity(items)
        repetition = fading(similarity, self.fatigue.decay_steps, torch.arange(sessions.step, 0, -1)).sum(1)
        return satisfaction(interest, self.fatigue.strength(sessions.users, items) * repetition)

    def start(self, users: Tensor, mode: Mode) -> Sessions:
        config, fixed = self.rules.config, mode == "fixed_length"
        horizon = min(config.fixed_length, config.horizon) if fixed else config.horizon
        return Sessions(self.rules, users, torch.full((len(users),), mode != "free"), horizon, exits=not fixed)

    def play(self, start: Callable[[Sessions], Actor], users: Tensor, mode: Mode) -> Sessions:
        """Play a session for each of `users` to its end, with the actor that `start` makes."""
        sessions = self.start(users, mode)
        act = start(sessions)
        while not sessions.over:
            items = act()
            if sessions.masked.gather(1, items[:, None]).any():
                raise RecauseError("A policy played a masked item: a repeated one, or one from the user's log.")
            sessions.record(items, self.reward(sessions, items))
        return sessions
