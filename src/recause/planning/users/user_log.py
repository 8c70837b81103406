"""Preparing a user's log for planning: checking its limits, choosing who plays, and adding unclicked items."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from recause.data.columns import CLICK, ITEM, REWARD, TAGS, USER
from recause.data.log import Log
from recause.errors import UnsuitedError
from recause.planning.overexposure import Repetition, Timeline

_MOST_PLAYERS, _MOST_CELLS = 2000, 10_000_000


def require_plannable(log: Log) -> None:
    """Raise `UnsuitedError` if the log lacks times or item tags, has negative rewards, or is too large."""
    tags = log.items[TAGS].explode().dropna()
    lacking = [name for name, has in (("timestamps", log.has_times), ("item tags", len(tags))) if not has]
    if lacking:
        raise UnsuitedError(f"Planning sessions needs {' and '.join(lacking)}, which this log lacks.")
    if (least := log.rows[REWARD].min()) < 0:
        raise UnsuitedError(f"Planning sessions needs rewards from 0 up, as boredom divides them, not {least:g}.")
    for name, size, limit in [
        ("users", len(log.users), 500_000),
        ("items", len(log.items), 50_000),
        ("rows", len(log.rows), 20_000_000),
        ("distinct item tags", tags.nunique(), 1000),
        ("distinct user tags", log.users[TAGS].explode().nunique(), 1000),
        ("tags on one item", tags.index.value_counts().max(), 50),
    ]:
        if size > limit:
            raise UnsuitedError(f"Planning sessions takes at most {limit:,} {name}, and this log has {size:,}.")


def players(log: Log, sampled: bool) -> Tensor:
    """Return the indices of the users whose sessions are played: all playable, or a sample that fits a table."""
    users = log.playable(USER)
    if sampled:
        users = np.sort(
            np.random.default_rng(0).permutation(users)[: min(_MOST_PLAYERS, _MOST_CELLS // len(log.items))]
        )
    return torch.as_tensor(users)


def unlogged_items(log: Log) -> np.ndarray:
    """Draw for each row a random item that the log lacks for that user, if a few draws find one."""
    rng, logged, n_items = np.random.default_rng(0), pd.Index(pd.unique(log.pair_keys())), len(log.items)
    user = log.rows[USER].to_numpy(np.int64)
    item, wrong = np.zeros(len(user), np.int32), np.arange(len(user))
    for _ in range(10):
        item[wrong] = rng.integers(n_items, size=len(wrong))
        wrong = wrong[logged.get_indexer(user[wrong] * n_items + item[wrong]) >= 0]
    return item


def has_only_clicks(log: Log) -> bool:
    """Whether every row is a click with the same reward."""
    return not log.has_impressions and bool(log.rows[REWARD].min() == log.rows[REWARD].max())


def with_unclicked(log: Log, repetition: Repetition | None, session_gap: float) -> tuple[Log, Repetition | None]:
    """Give each click a reward of 1, and add an unclicked item with 0, at the same moment after the same history."""
    others = unlogged_items(log)
    if repetition:
        values = torch.cat([repetition.values, Timeline(log, session_gap).repetition_by_decay(others).values])
        repetition = repetition.model_copy(update={"values": values})
    clicks = log.rows.assign(**{REWARD: np.float32(1)})
    unclicked = log.rows.assign(**{ITEM: others, CLICK: False, REWARD: np.float32(0)})
    return log.with_rows(pd.concat([clicks, unclicked])), repetition
