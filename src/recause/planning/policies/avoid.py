"""Greedy baselines that play the best item that does not trigger the exit rule."""

import torch
from torch import Tensor

from recause.planning.belief import Belief, SessionPrior
from recause.planning.environment import Actor, Environment, Sessions
from recause.planning.overexposure import RunningRepetition, satisfaction
from recause.planning.policies.core import Policy
from recause.planning.users.model import UserModel


def best_safe(values: Tensor, would_exit: Tensor, masked: Tensor) -> Tensor:
    """Return each session's best allowed option that would not end it, or its best allowed one if all would.

    All arguments are [sessions, options].
    """
    penalty = values.max() - values.min() + 1
    return (values - penalty * would_exit).masked_fill_(masked, -torch.inf).max(1).indices


def avoid_by_estimate(model: UserModel, sessions: Sessions, generator: torch.Generator) -> Actor:
    """Play the best safe item by the user model's interest, which rewards do not update."""
    interest = model.interest[sessions.users]
    return lambda: best_safe(interest, sessions.would_exit(), sessions.masked)


def avoid_adaptively(prior: SessionPrior, sessions: Sessions, generator: torch.Generator) -> Actor:
    """Play the best safe item by all that the planner sees: the updated belief, less the expected overexposure."""
    belief = Belief(prior, sessions)

    def act() -> Tensor:
        belief.catch_up()
        choice = best_safe(belief.reward, sessions.would_exit(belief.shortlist), belief.shortlist.pick(sessions.masked))
        return belief.candidates.gather(1, choice[:, None])[:, 0]

    return act


def avoid_by_truth(world: Environment, sessions: Sessions, generator: torch.Generator) -> Actor:
    """Play the best safe item by its true reward, boredom included. This is greedy, so not an upper bound."""
    interest, every = world.interest[sessions.users], world.rules.all_items
    if world.fatigue is None:
        return lambda: best_safe(interest, sessions.would_exit(), sessions.masked)
    strength = world.fatigue.strength(sessions.users[:, None], every.items)
    running = RunningRepetition(every, world.fatigue.decay_steps, len(interest), sessions.horizon)

    def act() -> Tensor:
        repetition = running.after(sessions.items[:, sessions.step - 1]) if sessions.step else 0
        return best_safe(satisfaction(interest, strength * repetition), sessions.would_exit(), sessions.masked)

    return act


POLICIES = [
    Policy("avoid", avoid_by_estimate, "user_model", "causal"),
    Policy("avoid-adaptive", avoid_adaptively, "prior", "causal"),
    Policy("oracle", avoid_by_truth, "truth"),
]
