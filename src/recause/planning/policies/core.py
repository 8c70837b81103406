"""What a policy is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor

from recause.devices import draw
from recause.planning.environment import Actor, Sessions
from recause.planning.users.model import Kind


@dataclass(frozen=True)
class Policy:
    """A named way to choose each step of a session.

    `start(knowledge, sessions, generator)` gives the actor for one batch of sessions. `takes` says what that knowledge
    is: None, the true Environment, the UserModel of kind `user_model`, a SessionPrior of that model, or an agent that
    PPO has trained on that prior.
    """

    name: str
    start: Callable[[Any, Any, torch.Generator], Actor]
    takes: Literal["nothing", "truth", "user_model", "prior", "planner"]
    user_model: Kind | None = None

    def knowing(self, knowledge: Any, generator: torch.Generator) -> Callable[[Any], Actor]:
        """Bind `knowledge` and `generator` to `start`, giving the function that an environment's `play` takes."""
        return lambda sessions: self.start(knowledge, sessions, generator)


def sample(logits: Tensor, sessions: Sessions, generator: torch.Generator) -> Tensor:
    """Draw from the softmax of logits [sessions, items], over the items that may be played."""
    return draw(logits.masked_fill(sessions.masked, -torch.inf), generator)
