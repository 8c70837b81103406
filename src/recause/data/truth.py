"""The ground truth of a test world, which its log does not reveal. It scores models; nothing is fitted on it."""

import numpy as np

from recause.storage import Stored


class Boredom(Stored):
    """How a generated world's rewards fall with overexposure."""

    sensitivity: np.ndarray  # [users]
    unendurableness: np.ndarray  # [items]
    decay_seconds: float
    step_seconds: float  # the mean time between two items of a session


class Truth(Stored):
    """The true tables of a world, each [playable users, playable items]. Those that a source lacks are None."""

    reward: np.ndarray | None = None  # the expected reward of a fresh user
    preference: np.ndarray | None = None
    exposure: np.ndarray | None = None
    boredom: Boredom | None = None
    logged_pairs_are_masked: bool = False  # for a log that was sampled from `reward` itself
    label: str | None = None  # names the environment, where the data set's name would mislead
