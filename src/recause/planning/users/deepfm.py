"""DeepFM (Guo et al. 2017) over four fields: the user, the item, and the tags of each."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from recause import devices
from recause.storage import Stored

_PAIRS_PER_BLOCK = 1 << 12  # whose hidden layers stay in the cache


class Towers(Stored):
    """A trained DeepFM, with all that depends on the user alone or the item alone worked out beforehand."""

    user_factors: Tensor  # [users, n]: their products with the items' are all terms but the network's
    item_factors: Tensor
    user_hidden: Tensor  # [users, hidden]: their sums with the items' are the network's first layer
    item_hidden: Tensor
    middle: tuple[Tensor, Tensor]
    last: Tensor

    def table(self, users: Tensor, items: Tensor) -> Tensor:
        """Score these users on these items: [users, items]."""
        table, item_hidden = self.user_factors[users] @ self.item_factors[items].T, self.item_hidden[items]
        count = max(1, _PAIRS_PER_BLOCK // len(items))
        with devices.products_of(count * len(items) * self.middle[0].numel()):
            for rows, block in zip(table.split(count), users.split(count), strict=True):
                hidden = (self.user_hidden[block, None] + item_hidden).relu_()
                rows += linear(hidden, *self.middle).relu_() @ self.last
        return table


class Side(nn.Module):
    """The embeddings of the users or the items, by id and by tag. Each table's last column is its linear term."""

    def __init__(self, tags: Tensor, dimension: int) -> None:
        super().__init__()
        self.tags = tags.float() / tags.sum(1, keepdim=True).clamp_min(1).sqrt()
        self.by_id = nn.Parameter(0.05 * torch.randn(len(tags), dimension + 1))
        self.by_tag = nn.Parameter(0.05 * torch.randn(tags.shape[1], dimension + 1))

    def forward(self, index: Tensor, weight: Tensor, bias: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """Embed index [n]. Returns the sum of its two fields, the terms they make alone, and their first-layer part."""
        by_id, tagged = self.by_id.index_select(0, index), self.tags.index_select(0, index) @ self.by_tag
        (a, a_linear), (b, b_linear) = (field.split([field.shape[1] - 1, 1], 1) for field in (by_id, tagged))
        return a + b, (a * b).sum(1, keepdim=True) + a_linear + b_linear, linear(torch.cat([a, b], dim=1), weight, bias)


class DeepFM(nn.Module):
    """Predicts a standardised reward as a factorization machine plus a network on the same embeddings."""

    def __init__(self, user_tags: Tensor, item_tags: Tensor, dimension: int, hidden: int) -> None:
        super().__init__()
        self.users, self.items = Side(user_tags, dimension), Side(item_tags, dimension)
        self.first, self.middle = nn.Linear(4 * dimension, hidden), nn.Linear(hidden, hidden)
        self.last = nn.Linear(hidden, 1)

    def forward(self, user: Tensor, item: Tensor) -> Tensor:
        """Score user [n] on item [n] or [several, n]. The result has the shape of `item`."""
        for_users, for_items = self.first.weight.chunk(2, dim=1)
        ours, our_terms, our_hidden = _once_each(self.users, user, for_users, self.first.bias)
        theirs, their_terms, their_hidden = _once_each(self.items, item, for_items, None)
        deep = self.last(self.middle((our_hidden + their_hidden).relu_().flatten(0, -2)).relu_()).view(item.shape)
        return (our_terms + their_terms).squeeze(-1) + deep + (ours * theirs).sum(-1)

    @torch.no_grad()
    def frozen(self) -> Towers:
        """Return the trained network in a form that can be stored and scores whole tables quickly."""
        (ours, our_terms, our_hidden), (theirs, their_terms, their_hidden) = (
            side(torch.arange(len(side.by_id)), layer, None)
            for side, layer in zip((self.users, self.items), self.first.weight.chunk(2, dim=1), strict=True)
        )
        return Towers(
            user_factors=torch.cat([ours, our_terms + self.last.bias, torch.ones_like(our_terms)], dim=1),
            item_factors=torch.cat([theirs, torch.ones_like(their_terms), their_terms], dim=1),
            user_hidden=our_hidden + self.first.bias,
            item_hidden=their_hidden,
            middle=(self.middle.weight.clone(), self.middle.bias.clone()),
            last=self.last.weight[0].clone(),
        )

    def penalty(self, weight: float, linear_weight: float) -> Tensor:
        """Return the L2 penalty: `weight` on the embeddings and layers, and `linear_weight` on the linear terms."""
        tables = [table for side in (self.users, self.items) for table in (side.by_id, side.by_tag)]
        columns = torch.stack([(table * table).sum(0) for table in tables]).sum(0)
        layers = torch.stack([layer.weight.square().sum() for layer in (self.first, self.middle, self.last)])
        return weight * (columns[:-1].sum() + layers.sum()) + linear_weight * columns[-1]


def _once_each(side: Side, index: Tensor, *first_layer: Tensor | None) -> list[Tensor]:
    """Return a side's outputs at `index`, of any shape. A small side is quicker to compute whole and then look up."""
    flat = index.flatten()
    if len(side.by_id) < len(flat):
        parts = [part.index_select(0, flat) for part in side(torch.arange(len(side.by_id)), *first_layer)]
    else:
        parts = side(flat, *first_layer)
    return [part.unflatten(0, index.shape) for part in parts]
