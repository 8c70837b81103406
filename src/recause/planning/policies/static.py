"""Policies that take no account of the session so far."""

import torch

from recause.planning.environment import Actor
from recause.planning.policies.core import Policy, sample
from recause.planning.user_model import UserModel


def sample_by_interest(model: UserModel, generator: torch.Generator) -> Actor:
    return lambda sessions: sample(model.interest[sessions.users], sessions, generator)


def sample_uniformly(_: None, generator: torch.Generator) -> Actor:
    return lambda sessions: sample(torch.zeros(sessions.shown.shape), sessions, generator)


POLICIES = [
    Policy("deepfm", sample_by_interest, knows="plain"),
    Policy("random", sample_uniformly, knows="nothing"),
]
