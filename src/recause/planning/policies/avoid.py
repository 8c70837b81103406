"""Yardsticks: play the best item that does not trigger the exit rule."""

import torch
from torch import Tensor

from recause.planning.environment import Actor, Environment, Sessions
from recause.planning.policies.core import Policy
from recause.planning.user_model import UserModel


def best_safe_item(values: Tensor, sessions: Sessions) -> Tensor:
    """values [sessions, items]. If every allowed item would end the session, the best of those."""
    penalty = values.max() - values.min() + 1
    return (values - penalty * sessions.would_exit).masked_fill(sessions.masked, -torch.inf).argmax(1)


def avoid_by_estimate(model: UserModel, generator: torch.Generator) -> Actor:
    return lambda sessions: best_safe_item(model.interest[sessions.users], sessions)


def avoid_by_truth(world: Environment, generator: torch.Generator) -> Actor:
    """Knows each item's true reward at this step, boredom included. It is greedy, so not an upper bound."""
    return lambda sessions: best_safe_item(world.all_rewards(sessions), sessions)


POLICIES = [
    Policy("avoid", avoid_by_estimate, knows="causal"),
    Policy("oracle", avoid_by_truth, knows="truth"),
]
