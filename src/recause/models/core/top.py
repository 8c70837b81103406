"""Each user's best items, in bounded memory."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from recause.models.core.pairs import Lists
from recause.models.core.scorers import Table

_SCORES_PER_BLOCK = 1 << 22


class Best(NamedTuple):
    """Flat lists. `row` is the place of each entry's user among those asked for, and `place` counts from 0."""

    row: Tensor
    place: Tensor
    item: Tensor
    value: Tensor


def best_items(table: Table, users: Tensor, k: int, seen: Lists, barred: Tensor | None = None) -> Best:
    """Up to k items for each user, less those that they have `seen` and those `barred` for all."""
    k = min(k, seen.n_items)
    values, items = torch.empty(len(users), k), torch.empty(len(users), k, dtype=torch.long)
    step = max(1, _SCORES_PER_BLOCK // seen.n_items)
    for start in range(0, len(users), step):
        block = slice(start, start + step)
        scores = table.rows(users[block])
        scores[seen.of(users[block])] = -torch.inf
        if barred is not None:
            scores.index_fill_(1, barred, -torch.inf)
        values[block], items[block] = _top(scores, k)
    row, place = (values > -torch.inf).nonzero().T
    return Best(row, place, items[row, place], values[row, place])


def _top(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """As `topk` on scores [rows, items], which is slow for each score, while a maximum is vectorised.

    The items are dealt into groups, and the k best lie in the k groups with the highest maxima.
    """
    rows, count = scores.shape
    size = math.isqrt(count // k)
    if size < 4:
        values, items = scores.topk(k)
        return values, items
    groups = count // size
    grouped = scores[:, : size * groups].view(rows, size, groups)
    best = grouped.amax(1).topk(k, sorted=False).indices
    members = (best[:, :, None] + torch.arange(0, size * groups, groups)).flatten(1)
    candidates = torch.cat([members, torch.arange(size * groups, count).expand(rows, -1)], dim=1)
    values, places = scores.gather(1, candidates).topk(k)
    return values, candidates.gather(1, places)
