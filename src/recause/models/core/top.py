"""Finding each user's best items, exactly and in bounded memory."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from recause.models.core.pairs import Lists
from recause.models.core.scorers import Factors, Table

_SCORES_PER_BLOCK = 1 << 21
_FEWEST_SCORES_TO_PRUNE = 1 << 23
_LEVELS = 64

# Takes a slice of the users asked for, and returns [users, items] of bool.
BarredByRow = Callable[[slice], Tensor]


class Best(NamedTuple):
    """Users' best items, as flat lists.

    `row` is the place of each entry's user among those asked for, and `place` is its rank, from 0.
    """

    row: Tensor
    place: Tensor
    item: Tensor
    value: Tensor


def best_items(table: Table, users: Tensor, k: int, seen: Lists, barred: Tensor | BarredByRow | None = None) -> Best:
    """Return each user's best items, up to k, without those that they have `seen` and those `barred`."""
    allowed = seen.n_items - (len(barred) if isinstance(barred, Tensor) else 0)
    k = min(k, max(1, allowed))
    if (
        isinstance(table, Factors)
        and (barred is None or isinstance(barred, Tensor))
        and len(users) > _LEVELS
        and len(users) * allowed >= _FEWEST_SCORES_TO_PRUNE
        and allowed > 4 * k
    ):
        values, items = _by_stages(table, users, k, seen, barred)
    else:
        values, items = _all_at_once(table, users, k, seen, barred)
    row, place = (values > -torch.inf).nonzero().T
    if len(row) == values.numel():
        return Best(row, place, items.flatten(), values.flatten())
    return Best(row, place, items[row, place], values[row, place])


def _all_at_once(
    table: Table, users: Tensor, k: int, seen: Lists, barred: Tensor | BarredByRow | None
) -> tuple[Tensor, Tensor]:
    values, items = torch.empty(len(users), k), torch.empty(len(users), k, dtype=torch.long)
    for block in _blocks(len(users), seen.n_items):
        scores = table.rows(users[block])
        scores[seen.of(users[block])] = -torch.inf
        if isinstance(barred, Tensor):
            scores.index_fill_(1, barred, -torch.inf)
        elif barred:
            scores.masked_fill_(barred(block), -torch.inf)
        values[block], items[block] = top_columns(scores, k)
    return values, items


def _by_stages(table: Factors, users: Tensor, k: int, seen: Lists, barred: Tensor | None) -> tuple[Tensor, Tensor]:
    """Find the top k in stages, most promising items first.

    A user skips each later stage that cannot beat their k-th best.
    """
    vectors, bound = table.users.index_select(0, users), _Bound(table, users)
    promise = bound.at(bound.levels[_LEVELS // 2 :][:1])[0]
    order = (promise if barred is None else promise.index_fill(0, barred, -torch.inf)).argsort(
        descending=True, stable=True
    )
    order = order[: len(order) - (0 if barred is None else len(barred))]
    edges = [0, min(max(4 * k, len(order) // 128, 64), len(order))]
    while edges[-1] < len(order):
        edges.append(min(3 * edges[-1], len(order)))

    values, items = torch.full((len(users), k), -torch.inf), torch.zeros(len(users), k, dtype=torch.long)
    for start, end in pairwise(edges):
        stage = order[start:end]
        column = torch.full((seen.n_items,), -1).index_put_((stage,), torch.arange(len(stage)))
        rivals, hopeful = table.items[stage], (bound.highest(stage) > values[:, -1]).nonzero()[:, 0]
        for block in _blocks(len(hopeful), len(stage)):
            row = hopeful[block]
            scores = rivals @ vectors.index_select(0, row).T  # this way round is faster
            better = (scores.amax(0) > values[row, -1]).nonzero()[:, 0]
            row, scores = row[better], scores.T.index_select(0, better)
            owner, item = seen.of(users[row])
            inside = (column.index_select(0, item) >= 0).nonzero()[:, 0]
            scores[owner[inside], column[item[inside]]] = -torch.inf
            new, places = top_columns(scores, min(k, len(stage)))
            if start:
                new, kept = torch.cat([values[row], new], dim=1).topk(k)
                items[row] = torch.cat([items[row], stage[places]], dim=1).gather(1, kept)
            else:
                items[row] = stage[places]
            values[row] = new
    return values, items


class _Bound:
    """An upper bound on scores, for skipping items.

    By Cauchy-Schwarz, a score is at most the mean user's, plus the user's distance from them times the item's reach.
    Distances are in units of the users' spread, and are rounded up to one of a few levels.
    """

    def __init__(self, table: Factors, users: Tensor) -> None:
        sample = table.users[users[:: 1 + len(users) // 4096]].double()
        variances, axes = torch.linalg.eigh(sample.T.cov().view(sample.shape[1], -1))
        mean, spread = sample.mean(0).float(), (variances.clamp_min(0) + 1e-6 * variances.max() + 1e-12).sqrt()
        distance = ((table.users.index_select(0, users) - mean) @ (axes / spread).float()).norm(dim=1)
        self._base, self._reach = table.items @ mean, (table.items @ (axes * spread).float()).norm(dim=1)
        self.levels = distance.sort().values[torch.linspace(0, len(users) - 1, _LEVELS, dtype=torch.double).long()]
        self._level = torch.searchsorted(self.levels, distance).clamp_(max=_LEVELS - 1)

    def at(self, distances: Tensor, items: Tensor | slice = slice(None)) -> Tensor:
        """Bound the items' scores at each distance, with a margin for rounding: [distances, items]."""
        base = self._base[items]
        return torch.addr(base + 1e-4 * (1 + base.abs()), 1.001 * distances, self._reach[items])

    def highest(self, items: Tensor) -> Tensor:
        """Bound each user's best score among `items`: [users]."""
        return self.at(self.levels, items).amax(1)[self._level]


def _blocks(rows: int, columns: int) -> Iterator[slice]:
    step = max(1, _SCORES_PER_BLOCK // columns)
    return (slice(start, start + step) for start in range(0, rows, step))


def top_columns(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Compute `topk` of scores [rows, items] faster, since `topk` is slow per score and a maximum is vectorised.

    The items are dealt into groups, and the k best lie in the k groups with the highest maxima.
    """
    rows, count = scores.shape
    size = math.isqrt(count // k)
    if size < 8:
        values, items = scores.topk(k)
        return values, items
    groups = count // size
    best = scores[:, : size * groups].view(rows, size, groups).amax(1).topk(k, sorted=False).indices
    members = (best[:, :, None] + torch.arange(0, size * groups, groups)).flatten(1)
    candidates = torch.cat([members, torch.arange(size * groups, count).expand(rows, -1)], dim=1)
    values, places = scores.gather(1, candidates).topk(k)
    return values, candidates.gather(1, places)
