"""The slides' baselines, which take no account of the session so far."""

import numpy as np
import torch
from torch import Tensor

from recause.planning.environment import Actor, Sessions
from recause.planning.policies.core import Policy, sample
from recause.planning.users.model import STATIC_KINDS, UserModel

EPSILON = 0.1


def sample_by_interest(model: UserModel, sessions: Sessions, generator: torch.Generator) -> Actor:
    interest = model.interest[sessions.users]
    return lambda: sample(interest, sessions, generator)


def sample_uniformly(_: None, sessions: Sessions, generator: torch.Generator) -> Actor:
    return lambda: sample(torch.zeros(()).expand(sessions.masked.shape), sessions, generator)


def epsilon_greedy(model: UserModel, sessions: Sessions, generator: torch.Generator) -> Actor:
    interest, random = model.interest[sessions.users], sample_uniformly(None, sessions, generator)

    def act() -> Tensor:
        best = interest.masked_fill(sessions.masked, -torch.inf).argmax(1)
        return torch.where(torch.rand(len(best), generator=generator) < EPSILON, random(), best)

    return act


def upper_confidence_bound(model: UserModel, sessions: Sessions, generator: torch.Generator) -> Actor:
    """Play the item with the highest interest plus a bonus for being rarely picked.

    Counts of picks start at 1, are shared by the users who play together, and grow with each pick.
    """
    interest, picks = model.interest[sessions.users], np.ones(model.interest.shape[1])

    def act() -> Tensor:
        values = interest.masked_fill(sessions.masked, -torch.inf).numpy(force=True)
        items = values.argmax(1)
        for row in np.flatnonzero(~sessions.left.numpy(force=True)):
            items[row] = (values[row] + np.sqrt(2 * np.log(picks.sum()) / picks)).argmax()
            picks[items[row]] += 1
        return torch.as_tensor(items)

    return act


POLICIES = [
    *(Policy(kind, sample_by_interest, "user_model", kind) for kind in STATIC_KINDS),
    Policy("random", sample_uniformly, "nothing"),
    Policy("epsilon-greedy", epsilon_greedy, "user_model", "deepfm"),
    Policy("ucb", upper_confidence_bound, "user_model", "deepfm"),
]
