"""Setting an environment up from a log and its true rewards."""

import numpy as np
import pandas as pd
import torch

from recause import devices
from recause.data.columns import CLICK, ITEM, REWARD
from recause.data.log import Log, tag_matrix
from recause.data.truth import Boredom, Truth
from recause.errors import RecauseError, UnsuitedError
from recause.models.core.pairs import Lists, Pairs
from recause.planning.belief import SimulatorConfig, Variant
from recause.planning.environment import SIMULATED, Environment, EnvironmentConfig, EnvironmentSpec
from recause.planning.exit_rules import make_exit_rule
from recause.planning.overexposure import Fatigue
from recause.planning.users.model import UserModel
from recause.planning.users.user_log import players

_MOST_ITEMS_BY_DISTANCE = 10_000  # that rule holds an items x items table
_SIMULATION_SEED = 2**31  # which no training has
_LIKED_QUANTILE, _DOMINANT_SHARE = 0.8, 0.8


def make_rules(config: EnvironmentConfig, log: Log, truth: Truth, name: str) -> EnvironmentSpec:
    """Build an environment's spec from its settings, the log and the true rewards."""
    simulated, items = truth.label == SIMULATED, log.playable(ITEM)
    if len(items) < config.horizon:
        error = UnsuitedError if simulated else RecauseError
        raise error(f"Planning needs at least environment.horizon ({config.horizon}) items, not {len(items)}.")
    if config.exit.by == "distance" and len(items) > _MOST_ITEMS_BY_DISTANCE:
        raise RecauseError(f"The exit rule by distance takes at most {_MOST_ITEMS_BY_DISTANCE:,} items.")
    blocked = None
    if truth.logged_pairs_are_masked:
        blocked = logged_pairs(log, config.horizon, only_clicks=simulated).mask(players(log, simulated))
    every_tag = tag_matrix(log.items)
    tags = torch.as_tensor(every_tag[items])
    return EnvironmentSpec(
        name=f"{name}-{SIMULATED}" if simulated else truth.label or name,
        config=config,
        exit=make_exit_rule(config.exit, tags, torch.tensor(truth.reward), config.protocol == "published"),
        tags=tags,
        dominant=tags[:, _dominant_tags(log, every_tag)].any(1),
        blocked=blocked,
        simulated=simulated,
    )


def logged_pairs(log: Log, horizon: int, only_clicks: bool) -> Lists:
    """List the playable items that each user has had, or none if too few others are left to fill a session."""
    items, keys = log.playable(ITEM), log.pair_keys()
    user, item = np.divmod(pd.unique(keys[log.rows[CLICK]] if only_clicks else keys), len(log.items))
    place = pd.Index(items).get_indexer(item)
    user, place = user[place >= 0], place[place >= 0]
    kept = np.bincount(user)[user] <= len(items) - horizon
    return Pairs(user[kept], place[kept], (len(log.users), len(items))).lists


def simulate_truth(model: UserModel, simulator: SimulatorConfig) -> Truth:
    """Stand in for unknown true rewards by drawing each player from the user model, as the simulator does."""
    uncertainty, generator = model.uncertainty, devices.generator(_SIMULATION_SEED)
    assert uncertainty is not None
    variant = Variant(strength=1, decay_steps=None, surprise=simulator.surprise[0])
    tastes = (uncertainty.roots @ torch.randn(*uncertainty.roots.shape[:2], 1, generator=generator))[:, :, 0]
    drawn = model.interest + tastes @ uncertainty.features.T
    fatigue = variant.fatigue(model)
    boredom = Boredom(
        sensitivity=fatigue.sensitivity.numpy(force=True),
        unendurableness=fatigue.unendurableness.numpy(force=True),
        decay_seconds=fatigue.decay_steps,
        step_seconds=1,
    )
    reward = uncertainty.on_scale(drawn, variant.surprise * uncertainty.noise, generator)
    return Truth(reward=reward.numpy(force=True), boredom=boredom, logged_pairs_are_masked=True, label=SIMULATED)


def _dominant_tags(log: Log, tags: np.ndarray) -> np.ndarray:
    """Return the commonest tags of the best-rewarded rows, up to 80% of their tags, as in CIRS's code."""
    rewards = log.rows[REWARD]
    above_least = (rewards > rewards.min()) | (rewards == rewards.max())
    liked = log.rows.loc[(rewards >= rewards.quantile(_LIKED_QUANTILE)) & above_least, ITEM]
    counts = np.bincount(liked, minlength=len(tags)) @ tags
    order = np.argsort(-counts, kind="stable")
    return order[: max(1, int((counts[order].cumsum() <= _DOMINANT_SHARE * counts.sum()).sum()))].copy()


def true_environment(rules: EnvironmentSpec, truth: Truth) -> Environment:
    """Build the environment that pays the true rewards, with boredom if `truth` has it."""
    fatigue = None
    if boredom := truth.boredom:
        fatigue = Fatigue(
            sensitivity=torch.tensor(boredom.sensitivity),
            unendurableness=torch.tensor(boredom.unendurableness),
            decay_steps=boredom.decay_seconds / boredom.step_seconds,
        )
    return Environment(rules, torch.tensor(truth.reward), fatigue)
