"""The environments under gymnasium's interface, one session at a time."""

from abc import abstractmethod
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from gymnasium.error import InvalidAction, ResetNeeded

from recause import devices
from recause.data.sources.taobao import ACTION_SIZE, STATE_SIZE
from recause.errors import RecauseError
from recause.planning.environment import Environment, Mode, Sessions
from recause.planning.taobao.environment import ActionSessions, Taobao

Step = tuple[Any, float, bool, bool, dict[str, Any]]


class _SessionEnv(gymnasium.Env[Any, Any]):
    """One session as an episode. `terminated` means that the user left, and `truncated` that time ran out."""

    _going = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._sessions, self._going = self._start(options or {}), True
        return self._observe(), {}

    def step(self, action: Any) -> Step:
        if not self._going:
            raise ResetNeeded("Call reset() to start a session.")
        reward, left = self._play(action)
        self._going = not (left or self._sessions.over)
        return self._observe(), reward, left, not (left or self._going), {}

    @abstractmethod
    def _start(self, options: dict[str, Any]) -> Any: ...

    @abstractmethod
    def _play(self, action: Any) -> tuple[float, bool]:
        """Play an action. Returns the reward, and whether the user left."""

    @abstractmethod
    def _observe(self) -> Any: ...


class ItemEnv(_SessionEnv):
    """A gymnasium environment in which an action is an item's index.

    Playing a masked item ends the session with no reward. `reset(options={"user": index})` picks the user.
    """

    def __init__(self, world: Environment, mode: Mode = "no_repeat") -> None:
        self._world, self._mode = world, mode
        n_users, n_items = world.interest.shape
        self.action_space = spaces.Discrete(n_items)
        self.observation_space = spaces.Dict(
            user=spaces.Discrete(n_users),
            last_item=spaces.Discrete(n_items + 1),  # n_items before the first
            last_reward=spaces.Box(min(0, world.interest.min().item()), world.interest.max().item(), (1,)),
            progress=spaces.Box(0, 1, (1,)),
            would_exit=spaces.MultiBinary(n_items),
            masked=spaces.MultiBinary(n_items),
        )

    def _start(self, options: dict[str, Any]) -> Sessions:
        users = range(len(self._world.interest))
        user = options["user"] if "user" in options else self.np_random.integers(len(users))
        if user not in users:
            raise RecauseError(f"user must be an index from 0 to {len(users) - 1}, not {user!r}.")
        return self._world.start(torch.tensor([int(user)]), self._mode)

    def _play(self, action: np.int64) -> tuple[float, bool]:
        if action not in self.action_space:
            raise InvalidAction(f"{action!r} is not in {self.action_space}.")
        sessions, item = self._sessions, torch.tensor([int(action)])
        if sessions.masked[0, item]:
            return 0.0, True
        reward = self._world.reward(sessions, item)
        sessions.record(item, reward)
        return reward.item(), bool(sessions.left)

    def action_masks(self) -> np.ndarray:
        """Return which items may be played. sb3-contrib's MaskablePPO looks for this name."""
        return (~self._sessions.masked[0]).numpy(force=True)

    def _observe(self) -> dict[str, Any]:
        sessions, step = self._sessions, self._sessions.step
        return {
            "user": np.int64(sessions.users.item()),
            "last_item": np.int64(sessions.items[0, step - 1].item() if step else sessions.shown.shape[1]),
            "last_reward": np.array([sessions.rewards[0, step - 1].item()], np.float32),
            "progress": np.array([step / sessions.horizon], np.float32),
            "would_exit": sessions.would_exit()[0].numpy(force=True).astype(np.int8),
            "masked": sessions.masked[0].numpy(force=True).astype(np.int8),
        }


class TaobaoEnv(_SessionEnv):
    """VirtualTaobao as a gymnasium environment.

    An observation is the user, their last two responses, and the step. Actions are clipped.
    """

    def __init__(self, world: Taobao) -> None:
        self._world = world
        self.action_space = spaces.Box(-1, 1, (ACTION_SIZE,))
        self.observation_space = spaces.Box(0, max(10, world.config.horizon), (STATE_SIZE,))

    def _start(self, options: dict[str, Any]) -> ActionSessions:
        self._generator = devices.generator(int(self.np_random.integers(2**63)))
        return ActionSessions(self._world.config, self._world.draw_users(1, self._generator))

    def _play(self, action: np.ndarray) -> tuple[float, bool]:
        if np.shape(action) != (ACTION_SIZE,) or np.isnan(action).any():
            raise InvalidAction(f"An action is {ACTION_SIZE} numbers, not {action!r}.")
        self._world.respond(self._sessions, torch.tensor(action, dtype=torch.float32)[None], self._generator)
        return self._sessions.responses[0, 0].item(), bool(self._sessions.left)

    def _observe(self) -> np.ndarray:
        return self._sessions.states[0].numpy(force=True)
