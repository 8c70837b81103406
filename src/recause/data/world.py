"""A generated world whose true preference, exposure and boredom are known.

An old recommender shows items mostly by promotion, and partly by quality and taste. Users click what they
are shown and like. They watch in sessions that cluster by tag, and watch less of what they have just seen.
"""

from typing import NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.optimize import brentq
from scipy.special import expit

from recause.config import Config
from recause.data.log import Log, log_rows, vocabulary
from recause.data.truth import Boredom, Truth

MAX_PAIRS = 300_000_000
_TASTES = 8
_SESSION_LENGTH = 10
_STEP_SECONDS = 30.0
_START = 1_700_000_000.0
_DAY = 86_400.0


class WorldConfig(Config):
    seed: int = Field(0, ge=0)
    users: int = Field(1000, ge=10)
    items: int = Field(500, ge=10)
    tags: int = Field(16, ge=3)
    shown_per_user: float = Field(50, gt=0)
    random_per_user: int = Field(20, ge=2)
    promotion: float = Field(1.3, ge=0, description="Spread of the exposure logit that owes nothing to taste")
    targeting: float = Field(0.5, ge=0, description="Weight of a user's taste in the exposure logit")
    decay_seconds: float = Field(120, gt=0, description="How long overexposure lasts")

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if max(self.shown_per_user, self.random_per_user) >= self.items:
            raise ValueError("shown_per_user and random_per_user must be less than items.")
        if self.users * self.items > MAX_PAIRS:
            raise ValueError(f"users x items must be at most {MAX_PAIRS:,}, since the true tables are dense.")
        return self


class World(NamedTuple):
    """A biased log, randomly exposed rows, and the truth that generated both."""

    log: Log
    random_rows: Log
    truth: Truth


def generate_world(config: WorldConfig) -> World:
    rng = np.random.default_rng(config.seed)
    tags, main_tag = _draw_tags(config, rng)
    preference, exposure = _draw_probabilities(config, tags, rng)
    liked = rng.random(preference.shape, dtype=np.float32) < preference
    boredom = Boredom(
        sensitivity=rng.lognormal(0, 0.6, config.users).astype(np.float32),
        unendurableness=rng.lognormal(0, 0.3, config.items).astype(np.float32),
        decay_seconds=config.decay_seconds,
        step_seconds=_STEP_SECONDS,
    )
    reward = 0.3 + 2 * preference

    def watch_ratio(expected: np.ndarray) -> np.ndarray:
        return expected * rng.gamma(25, 1 / 25, len(expected))

    user, item = np.nonzero(rng.random(exposure.shape, dtype=np.float32) < exposure)
    mood = rng.random((config.users, config.tags))[user, main_tag[item]] + 0.1 * rng.normal(size=len(user))
    item = item[np.lexsort((mood, user))]
    position = np.arange(len(user)) - np.searchsorted(user, user)
    day, step = np.divmod(position, _SESSION_LENGTH)
    time = _START + _DAY * day + _STEP_SECONDS * (step + rng.uniform(-0.45, 0.45, len(user)))
    repetition = _repetition(tags[item], time, step, config.decay_seconds)
    overexposure = boredom.sensitivity[user] * boredom.unendurableness[item] * repetition
    log = Log(
        rows=log_rows(user, item, liked[user, item], watch_ratio(reward[user, item] / (1 + overexposure)), time),
        users=vocabulary([f"u{index}" for index in range(config.users)]),
        items=vocabulary(
            [f"i{index}" for index in range(config.items)],
            [[f"tag{tag}" for tag in np.flatnonzero(item_tags)] for item_tags in tags],
        ),
    )

    user = np.repeat(np.arange(config.users), config.random_per_user)
    item = np.concatenate(
        [rng.choice(config.items, config.random_per_user, replace=False) for _ in range(config.users)]
    )
    random_rows = log.with_rows(log_rows(user, item, liked[user, item], watch_ratio(reward[user, item])))
    return World(log, random_rows, Truth(reward=reward, preference=preference, exposure=exposure, boredom=boredom))


def _draw_tags(config: WorldConfig, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draw one to three tags per item. Returns [items, tags] of bool, and each item's first tag."""
    order = rng.random((config.items, config.tags)).argsort(axis=1)
    count = rng.choice([1, 2, 3], size=(config.items, 1), p=[0.6, 0.3, 0.1])
    return order < count, order.argmin(axis=1)


def _draw_probabilities(
    config: WorldConfig, tags: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw the true preference and exposure, each [users, items]."""

    def normal(*shape: int) -> np.ndarray:
        return rng.standard_normal(shape, dtype=np.float32)

    from_tags = tags @ normal(config.tags, _TASTES) / np.sqrt(tags.sum(axis=1, keepdims=True, dtype=np.float32))
    traits = (from_tags + normal(config.items, _TASTES)) / (2 * _TASTES) ** 0.5
    taste = normal(config.users, _TASTES) @ traits.T
    quality = normal(config.items)
    preference = expit(1.5 * taste + 0.8 * quality + 0.5 * normal(config.users, 1) - 1.8)

    activity = 0.5 * normal(config.users, 1)
    pull = config.promotion * normal(config.items) + 0.3 * quality + config.targeting * taste + activity
    share = config.shown_per_user / config.items
    offset = brentq(lambda shift: expit(pull[:1000] + shift).mean() - share, -50, 50, xtol=1e-4)
    return preference, expit(pull + offset)


def _repetition(tags: np.ndarray, time: np.ndarray, step: np.ndarray, decay_seconds: float) -> np.ndarray:
    """Return, per row, the sum over its session's earlier rows of exp(-elapsed / (decay x tag overlap)).

    The planted answer does not share code with the user model that has to recover it.
    """
    total = np.zeros(len(time))
    for lag in range(1, _SESSION_LENGTH):
        now = np.flatnonzero(step >= lag)
        overlap = (tags[now] & tags[now - lag]).sum(axis=1) / (tags[now] | tags[now - lag]).sum(axis=1)
        now, overlap = now[overlap > 0], overlap[overlap > 0]
        total[now] += np.exp(-(time[now] - time[now - lag]) / (decay_seconds * overlap))
    return total
