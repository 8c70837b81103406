"""What a policy is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor

from recause.planning.environment import Sessions
from recause.planning.seeding import draw
from recause.planning.users.model import Kind


@dataclass(frozen=True)
class Policy:
    """`start(knowledge, generator)` gives the actor for one mode.

    `takes` says what that knowledge is: None, the true Environment, the UserModel of kind `user_model`, an Outlook
    of that model, or an ActorCritic that PPO has trained on that outlook.
    """

    name: str
    start: Callable[[Any, torch.Generator], Callable[[Any], Tensor]]
    takes: Literal["nothing", "truth", "user_model", "outlook", "planner"]
    user_model: Kind | None = None


def sample(logits: Tensor, sessions: Sessions, generator: torch.Generator) -> Tensor:
    """Draw from the softmax of logits [sessions, items], over the items that may be played."""
    return draw(logits.masked_fill(sessions.masked, -torch.inf), generator)
