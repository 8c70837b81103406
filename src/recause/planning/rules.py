"""Setting an environment up from a log and its true rewards."""

import numpy as np
import torch

from recause.data.columns import ITEM, REWARD, USER
from recause.data.log import Log, tag_matrix
from recause.data.truth import Truth
from recause.errors import RecauseError
from recause.planning.environment import Environment, EnvironmentConfig, Rules
from recause.planning.exit_rules import make_exit_rule
from recause.planning.overexposure import Fatigue

MAX_ITEMS = 20_000
_LIKED_QUANTILE, _DOMINANT_SHARE = 0.8, 0.8


def make_rules(config: EnvironmentConfig, log: Log, truth: Truth, name: str) -> Rules:
    users, items = log.playable(USER), log.playable(ITEM)
    blocked = None
    if truth.logged_pairs_are_masked:
        blocked = torch.zeros(log.shape, dtype=torch.bool)
        blocked.view(-1)[torch.tensor(log.pair_keys())] = True
        blocked = blocked[users][:, items]
    fewest = len(items) - (0 if blocked is None else int(blocked.sum(1).max()))
    if fewest < config.horizon or len(items) > MAX_ITEMS:
        raise RecauseError(f"Planning needs from horizon ({config.horizon}) to {MAX_ITEMS:,} items, not {fewest:,}.")
    every_tag = tag_matrix(log.items)
    tags = torch.from_numpy(every_tag[items])
    return Rules(
        name=truth.label or name,
        config=config,
        exit=make_exit_rule(config.exit, tags, torch.tensor(truth.reward), config.protocol == "published"),
        tags=tags,
        dominant=tags[:, _dominant_tags(log, every_tag)].any(1),
        blocked=blocked,
    )


def _dominant_tags(log: Log, tags: np.ndarray) -> np.ndarray:
    """As in CIRS's code: the commonest tags of the best-rewarded rows, up to 80% of their tags."""
    rewards = log.rows[REWARD]
    liked = log.rows.loc[(rewards >= rewards.quantile(_LIKED_QUANTILE)) & (rewards > rewards.min()), ITEM]
    counts = np.bincount(liked, minlength=len(tags)) @ tags
    order = np.argsort(-counts, kind="stable")
    return order[: max(1, int((counts[order].cumsum() <= _DOMINANT_SHARE * counts.sum()).sum()))].copy()


def true_environment(rules: Rules, truth: Truth) -> Environment:
    fatigue = None
    if boredom := truth.boredom:
        fatigue = Fatigue(
            sensitivity=torch.tensor(boredom.sensitivity),
            unendurableness=torch.tensor(boredom.unendurableness),
            decay_steps=boredom.decay_seconds / boredom.step_seconds,
        )
    return Environment(rules, torch.tensor(truth.reward), fatigue)
