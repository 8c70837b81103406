"""The slides' baselines, which take no account of the session so far."""

import numpy as np
import torch
from torch import Tensor

from recause.planning.environment import Actor, Sessions
from recause.planning.policies.core import Policy, sample
from recause.planning.users.model import STATIC_KINDS, UserModel

EPSILON = 0.1


def sample_by_interest(model: UserModel, generator: torch.Generator) -> Actor:
    return lambda sessions: sample(model.interest[sessions.users], sessions, generator)


def sample_uniformly(_: None, generator: torch.Generator) -> Actor:
    return lambda sessions: sample(torch.zeros(sessions.shown.shape), sessions, generator)


def epsilon_greedy(model: UserModel, generator: torch.Generator) -> Actor:
    def act(sessions: Sessions) -> Tensor:
        best = model.interest[sessions.users].masked_fill(sessions.masked, -torch.inf).argmax(1)
        explores = torch.rand(len(best), generator=generator) < EPSILON
        return torch.where(explores, sample_uniformly(None, generator)(sessions), best)

    return act


def upper_confidence_bound(model: UserModel, generator: torch.Generator) -> Actor:
    """Counts of picks start at 1, are shared by all users, and grow with each pick."""
    picks = np.ones(model.interest.shape[1])

    def act(sessions: Sessions) -> Tensor:
        values = model.interest[sessions.users].masked_fill(sessions.masked, -torch.inf).numpy()
        items = values.argmax(1)
        for row in np.flatnonzero(~sessions.left.numpy()):
            items[row] = (values[row] + np.sqrt(2 * np.log(picks.sum()) / picks)).argmax()
            picks[items[row]] += 1
        return torch.from_numpy(items)

    return act


POLICIES = [
    *(Policy(kind, sample_by_interest, "user_model", kind) for kind in STATIC_KINDS),
    Policy("random", sample_uniformly, "nothing"),
    Policy("epsilon-greedy", epsilon_greedy, "user_model", "deepfm"),
    Policy("ucb", upper_confidence_bound, "user_model", "deepfm"),
]
