"""The gradient of a pointwise loss over all pairs, without a users x items table.

Every pair is first treated as a non-click, exactly or by moments, and then the clicks are corrected.
"""

from collections.abc import Sequence
from functools import cache

import torch
from numpy.polynomial.hermite_e import hermegauss
from torch import Tensor

from recause import devices
from recause.models.core.heads import Gradient
from recause.models.core.loss import At, Loss
from recause.models.core.pairs import Pairs
from recause.models.core.scorers import Factors

_PAIRS_PER_BLOCK = 1 << 18
_USERS_PER_BLOCK = 1 << 14
_CLICKS_IN_THE_CURVE = 10_000
_PREFERENCE_NODES = 9
_EXPOSURE_NODES = 5
_LEAST_VARIANCE = 1e-6


def is_per_item(head: Factors) -> bool:
    """Whether the logit is an item's bias alone, with a single column of ones on the users' side."""
    return head.users.shape[1] == 1


def exact_sum(heads: Sequence[Factors], loss: Loss) -> list[Gradient]:
    """Sum the non-click gradients over every pair, a block of users at a time: O(users x items x k)."""
    total = [Gradient(torch.empty_like(head.users), torch.zeros_like(head.items)) for head in heads]
    n_users, n_items = len(heads[0].users), len(heads[0].items)
    step = max(1, _PAIRS_PER_BLOCK // n_items)
    for start in range(0, n_users, step):
        block = slice(start, start + step)
        slopes = loss.everywhere(tuple(head.users[block] @ head.items.T for head in heads))
        for head, slope, gradient in zip(heads, slopes, total, strict=True):
            slope = slope * loss.item_weight
            if loss.user_weight is not None:
                slope *= loss.user_weight[block, None]
            gradient.users[block] = slope @ head.items
            gradient.items.addmm_(slope.T, head.users[block])
    return total


def moment_sum(heads: Sequence[Factors], loss: Loss) -> list[Gradient]:
    """Approximate `exact_sum` from the users' mean and covariance: O((users + items) x k^2).

    The users are taken as Gaussian, so an item's logits are jointly normal over users. Gauss-Hermite quadrature gives
    the best linear fit of each gradient on those logits, and by Stein's lemma summing that fit is summing the gradient.
    """
    personal = [head for head in heads if not is_per_item(head)]
    users = personal[0].users if len(personal) == 1 else torch.cat([head.users for head in personal], dim=1)
    weight = loss.user_weight
    mass = len(users) if weight is None else weight.sum()
    mean = users.mean(0) if weight is None else weight @ users / mass
    covariance = torch.zeros(len(mean), len(mean))
    for start in range(0, len(users), _USERS_PER_BLOCK):
        block = slice(start, start + _USERS_PER_BLOCK)
        centred = users[block] - mean
        covariance.addmm_(centred.T, centred if weight is None else centred * weight[block, None])
    covariance /= mass

    width = personal[0].users.shape[1]
    columns = [slice(0, width), slice(width, None)][: len(personal)]
    # Covariance of each personal logit with each user column: [items, all columns].
    spread = [head.items @ covariance[span] for head, span in zip(personal, columns, strict=True)]
    centre = [head.items @ mean[span] for head, span in zip(personal, columns, strict=True)]

    def covariance_of(first: int, second: int) -> Tensor:
        return (spread[first][:, columns[second]] * personal[second].items).sum(1)

    nodes, expectations = _quadrature(len(personal), devices.current())
    scale = covariance_of(0, 0).clamp_min(_LEAST_VARIANCE).sqrt()
    logits = [torch.addcmul(centre[0], nodes[0], scale)]
    if len(personal) == 2:  # a 2 x 2 Cholesky factor per item
        shared = covariance_of(0, 1) / scale
        residual_scale = (covariance_of(1, 1) - shared**2).clamp_min(_LEAST_VARIANCE).sqrt()
        logits.append(centre[1] + nodes[0] * shared + nodes[1] * residual_scale)
    elif len(heads) == 2:
        logits.append(heads[1].items.T)

    total = []
    for index, (head, slope) in enumerate(zip(heads, loss.everywhere(tuple(logits)), strict=True)):
        level, *tilts = (expectations @ slope) * loss.item_weight
        if is_per_item(head):
            total.append(Gradient(torch.zeros_like(head.users), mass * level[:, None]))
            continue
        if len(tilts) == 2:
            tilts[1] = tilts[1] / residual_scale
            tilts[0] = tilts[0] - shared * tilts[1]
        tilts[0] = tilts[0] / scale
        span = columns[index]
        on_items = torch.outer(level, mean[span])
        for tilt, moved in zip(tilts, spread, strict=True):
            on_items.addcmul_(tilt[:, None], moved[:, span])
        tilted = torch.cat([t[:, None] * other.items for t, other in zip(tilts, personal, strict=True)], dim=1)
        slopes = tilted.T @ head.items
        on_users = torch.addmm(level @ head.items - mean @ slopes, users, slopes)
        total.append(Gradient(on_users if weight is None else on_users.mul_(weight[:, None]), mass * on_items))
    return total


@cache
def _quadrature(axes: int, device: str) -> tuple[Tensor, Tensor]:
    """Return standard normal nodes [axes, nodes, 1], and the weights [1 + axes, nodes] of E[f] and each E[f z]."""
    rules = [hermegauss(count) for count in (_PREFERENCE_NODES, _EXPOSURE_NODES)[:axes]]
    nodes, weights = (
        torch.cartesian_prod(*(torch.tensor(rule[part]).float() for rule in rules)).reshape(-1, axes).T
        for part in (0, 1)
    )
    weight = weights.prod(0) / weights.prod(0).sum()
    return nodes[:, :, None], torch.cat([weight[None], weight * nodes])


def correct_clicks(total: Sequence[Gradient], heads: Sequence[Factors], loss: Loss, clicks: Pairs) -> Tensor:
    """Replace each click's non-click gradient in `total` with its click gradient, in place.

    Returns the preference logits of a sample of the clicks.
    """
    samples = []
    for block in clicks.blocks:
        logits = tuple(
            head.items[:, 0].contiguous().index_select(0, block.item)
            if is_per_item(head)
            else block.dots(head.users[block.users], head.items)
            for head in heads
        )
        samples.append(logits[0][:: 1 + len(clicks) // _CLICKS_IN_THE_CURVE].clone())
        at, weight = At(block.item, block.place), loss.item_weight.index_select(0, block.item)
        if loss.user_weight is not None:
            weight *= block.spread(loss.user_weight[block.users])
        for head, gradient, clicked, unclicked in zip(
            heads, total, loss.clicked(logits, at), loss.unclicked(logits, at), strict=True
        ):
            if clicks.weight is not None:
                clicked.mul_(clicks.weight[block.place])
            change = clicked.addcmul_(weight, unclicked, value=-1)
            gradient.items.add_(block.sum_per_item(change, head.users[block.users]))
            if not is_per_item(head):
                gradient.users[block.users] += block.sum_per_user(change, head.items)
    return torch.cat(samples)
