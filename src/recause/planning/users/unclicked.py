"""A log of clicks alone has no rewards that vary. Setting each click against an unclicked item gives it some."""

import numpy as np
import pandas as pd
import torch

from recause.data.columns import CLICK, ITEM, REWARD, USER
from recause.data.log import Log
from recause.planning.overexposure import Repetition, Timeline


def unlogged_items(log: Log) -> np.ndarray:
    """For each row, a random item that the log does not have for that user, if a few draws find one."""
    rng, logged, n_items = np.random.default_rng(0), pd.Index(pd.unique(log.pair_keys())), len(log.items)
    user = log.rows[USER].to_numpy(np.int64)
    item, wrong = np.zeros(len(user), np.int32), np.arange(len(user))
    for _ in range(10):
        item[wrong] = rng.integers(n_items, size=len(wrong))
        wrong = wrong[logged.get_indexer(user[wrong] * n_items + item[wrong]) >= 0]
    return item


def has_only_clicks(log: Log) -> bool:
    return not log.has_impressions and bool(log.rows[REWARD].min() == log.rows[REWARD].max())


def with_unclicked(log: Log, repetition: Repetition | None, session_gap: float) -> tuple[Log, Repetition | None]:
    """Each click earns 1. An unclicked item, offered at the same moment after the same history, earns 0."""
    others = unlogged_items(log)
    if repetition:
        values = torch.cat([repetition.values, Timeline(log, session_gap).ladder(others).values])
        repetition = repetition.model_copy(update={"values": values})
    clicks = log.rows.assign(**{REWARD: np.float32(1)})
    unclicked = log.rows.assign(**{ITEM: others, CLICK: False, REWARD: np.float32(0)})
    return log.with_rows(pd.concat([clicks, unclicked])), repetition
