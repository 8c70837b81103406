"""Yardsticks: play the best item that does not trigger the exit rule."""

import torch
from torch import Tensor

from recause.planning.environment import Actor, Environment, Sessions
from recause.planning.outlook import Belief, Outlook
from recause.planning.policies.core import Policy
from recause.planning.users.model import UserModel


def best_safe(values: Tensor, would_exit: Tensor, masked: Tensor) -> Tensor:
    """All are [sessions, options]. If every allowed option would end the session, the best of those."""
    penalty = values.max() - values.min() + 1
    return (values - penalty * would_exit).masked_fill(masked, -torch.inf).argmax(1)


def avoid_by_estimate(model: UserModel, generator: torch.Generator) -> Actor:
    return lambda sessions: best_safe(model.interest[sessions.users], sessions.would_exit, sessions.masked)


def avoid_adaptively(outlook: Outlook, generator: torch.Generator) -> Actor:
    """Greedy on all that the planner sees: the belief after each reward, less the expected overexposure."""
    belief = None

    def act(sessions: Sessions) -> Tensor:
        nonlocal belief
        if belief is None or sessions.step == 0:
            belief = Belief(outlook, sessions)
        belief.catch_up()
        would_exit, masked = (own.gather(1, belief.candidates) for own in (sessions.would_exit, sessions.masked))
        choice = best_safe(belief.reward, would_exit, masked)
        return belief.candidates.gather(1, choice[:, None])[:, 0]

    return act


def avoid_by_truth(world: Environment, generator: torch.Generator) -> Actor:
    """Knows each item's true reward at this step, boredom included. It is greedy, so not an upper bound."""
    return lambda sessions: best_safe(world.all_rewards(sessions), sessions.would_exit, sessions.masked)


POLICIES = [
    Policy("avoid", avoid_by_estimate, "user_model", "causal"),
    Policy("avoid-adaptive", avoid_adaptively, "outlook", "causal"),
    Policy("oracle", avoid_by_truth, "truth"),
]
