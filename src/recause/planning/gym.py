"""The environments, one session at a time, for any agent that speaks gymnasium."""

from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces

from recause.data.sources.taobao import ACTION_SIZE, STATE_SIZE
from recause.planning.environment import Environment, Mode
from recause.planning.taobao.environment import ActionSessions, Taobao

Step = tuple[Any, float, bool, bool, dict[str, Any]]


class ItemEnv(gymnasium.Env[dict[str, Any], np.int64]):
    """An action is an item's index. `terminated` means that the user left, and `truncated` that time ran out.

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

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        user = (options or {}).get("user", self.np_random.integers(len(self._world.interest)))
        self._sessions = self._world.start(torch.tensor([user]), self._mode)
        return self._observe(), {}

    def step(self, action: np.int64) -> Step:
        sessions, item = self._sessions, torch.tensor([int(action)])
        if sessions.masked[0, item]:
            return self._observe(), 0.0, True, False, {"masked": True}
        reward = self._world.reward(sessions, item)
        sessions.record(item, reward)
        return self._observe(), reward.item(), bool(sessions.left), sessions.over and not sessions.left, {}

    def action_masks(self) -> np.ndarray:
        """The items that may be played, under the name that sb3-contrib's MaskablePPO looks for."""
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


class TaobaoEnv(gymnasium.Env[np.ndarray, np.ndarray]):
    """An observation is the user, their last two responses, and the step."""

    def __init__(self, world: Taobao) -> None:
        self._world = world
        self.action_space = spaces.Box(-1, 1, (ACTION_SIZE,))
        self.observation_space = spaces.Box(0, max(10, world.config.horizon), (STATE_SIZE,))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._generator = torch.Generator().manual_seed(int(self.np_random.integers(2**63)))
        self._sessions = ActionSessions(self._world.config, self._world.draw_users(1, self._generator))
        return self._sessions.states[0].numpy(force=True), {}

    def step(self, action: np.ndarray) -> Step:
        sessions = self._sessions
        self._world.respond(sessions, torch.tensor(action, dtype=torch.float32)[None], self._generator)
        left = bool(sessions.left)
        return (
            sessions.states[0].numpy(force=True),
            sessions.responses[0, 0].item(),
            left,
            sessions.over and not left,
            {},
        )
