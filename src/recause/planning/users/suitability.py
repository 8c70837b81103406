"""Whether sessions can be planned on a user's own log, and with whom they are played."""

import numpy as np
import torch
from torch import Tensor

from recause.data.columns import REWARD, TAGS, USER
from recause.data.log import Log
from recause.errors import UnsuitedError

_MOST_PLAYERS, _MOST_CELLS = 2000, 10_000_000


def require_plannable(log: Log) -> None:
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
    """The log's indices of the users whose sessions are played: all who can be, or a sample that a table can hold."""
    users = log.playable(USER)
    if sampled:
        users = np.sort(
            np.random.default_rng(0).permutation(users)[: min(_MOST_PLAYERS, _MOST_CELLS // len(log.items))]
        )
    return torch.as_tensor(users)
