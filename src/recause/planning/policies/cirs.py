"""CIRS (Gao et al. 2023): with its causal user model, without it, and with ReCRec's interest in it."""

import torch

from recause.planning.environment import Actor, Sessions
from recause.planning.network import PolicyStepper
from recause.planning.policies.core import Policy
from recause.planning.simulator import ItemAgent


def follow_planner(agent: ItemAgent, sessions: Sessions, generator: torch.Generator) -> Actor:
    """Play the items that a trained network chooses."""
    stepper = PolicyStepper(agent.network, agent.prior, sessions)
    return lambda: stepper.choose(generator)


CIRS = Policy("cirs", follow_planner, "planner", "causal")

POLICIES = [
    CIRS,
    Policy("cirs-no-ci", follow_planner, "planner", "plain"),
    Policy("cirs-recrec", follow_planner, "planner", "recrec"),
]
