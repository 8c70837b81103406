"""CIRS (Gao et al. 2023): with its causal user model, without it, and with ReCRec's interest in it."""

import torch
from torch import Tensor

from recause.planning.environment import Actor, Sessions
from recause.planning.planner import ActorCritic, Pilot
from recause.planning.policies.core import Policy
from recause.planning.seeding import draw


def follow_planner(network: ActorCritic, generator: torch.Generator) -> Actor:
    """Play the most likely item. The softmax head cannot see the exit rule, so it samples, as in CIRS."""
    pilot = None

    def act(sessions: Sessions) -> Tensor:
        nonlocal pilot
        if pilot is None or sessions.step == 0:
            pilot = Pilot(network, sessions)
        logits, _, _ = pilot.look()
        choice = draw(logits, generator) if network.config.head == "softmax" else logits.argmax(1)
        return pilot.belief.candidates.gather(1, choice[:, None])[:, 0]

    return act


POLICIES = [
    Policy("cirs", follow_planner, "planner", "causal"),
    Policy("cirs-no-ci", follow_planner, "planner", "plain"),
    Policy("cirs-recrec", follow_planner, "planner", "recrec"),
]
