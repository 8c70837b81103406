"""What a policy is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor

from recause.planning.environment import Actor, Sessions
from recause.planning.seeding import draw


@dataclass(frozen=True)
class Policy:
    """`start(knowledge, generator)` gives the actor for one batch of sessions.

    `knows` says what that knowledge is: nothing, the `plain` or `causal` UserModel, or the true Environment.
    With `planned`, PPO first trains in that user model's simulator, and the knowledge is the Planner.
    """

    name: str
    start: Callable[[Any, torch.Generator], Actor]
    knows: Literal["nothing", "plain", "causal", "truth"]
    planned: bool = False

    @property
    def needs_user_model(self) -> bool:
        return self.knows not in ("nothing", "truth")


def sample(logits: Tensor, sessions: Sessions, generator: torch.Generator) -> Tensor:
    """Draw from the softmax of logits [sessions, items], over the items that may be played."""
    return draw(logits.masked_fill(sessions.masked, -torch.inf), generator)
