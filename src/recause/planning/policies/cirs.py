"""CIRS (Gao et al. 2023), with and without its causal user model."""

import torch
from torch import Tensor

from recause.planning.environment import Actor, Sessions
from recause.planning.planner import Pilot, Planner
from recause.planning.policies.core import Policy
from recause.planning.seeding import draw


def follow_planner(planner: Planner, generator: torch.Generator) -> Actor:
    """Play the most likely item. The softmax head cannot see the exit rule, so it samples, as in CIRS."""
    pilot: Pilot | None = None

    def act(sessions: Sessions) -> Tensor:
        nonlocal pilot
        pilot = pilot or Pilot(planner.network(sessions.rules), sessions)
        logits, _, _ = pilot.look()
        choice = draw(logits, generator) if planner.config.head == "softmax" else logits.argmax(1)
        return pilot.candidates.gather(1, choice[:, None])[:, 0]

    return act


POLICIES = [
    Policy("cirs", follow_planner, knows="causal", planned=True),
    Policy("cirs-no-ci", follow_planner, knows="plain", planned=True),
]
