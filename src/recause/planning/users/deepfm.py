"""DeepFM (Guo et al. 2017) over four fields: the user, the item, and the tags of each."""

import torch
from torch import Tensor, nn


class Side(nn.Module):
    """The users or the items. The last column of each table is the field's linear term."""

    def __init__(self, tags: Tensor, dimension: int) -> None:
        super().__init__()
        self.tags = tags.float() / tags.sum(1, keepdim=True).clamp_min(1).sqrt()
        self.own = nn.Parameter(0.05 * torch.randn(len(tags), dimension + 1))
        self.by_tag = nn.Parameter(0.05 * torch.randn(tags.shape[1], dimension + 1))

    def forward(self, index: Tensor) -> tuple[Tensor, Tensor]:
        """index [n] -> its own field and its tags' field, each [n, dimension + 1]."""
        return self.own.index_select(0, index), self.tags.index_select(0, index) @ self.by_tag


class DeepFM(nn.Module):
    def __init__(self, user_tags: Tensor, item_tags: Tensor, dimension: int, hidden: int) -> None:
        super().__init__()
        self.users, self.items = Side(user_tags, dimension), Side(item_tags, dimension)
        self.deep = nn.Sequential(
            nn.Linear(4 * dimension, hidden),
            nn.ReLU(),
            nn.Linear(hidden, hidden),
            nn.ReLU(),
            nn.Linear(hidden, 1),
        )

    def forward(self, user: Tensor, item: Tensor) -> Tensor:
        """user, item [n] -> [n]."""
        fields = [*self.users(user), *self.items(item)]
        a, b, c, d = vectors = [field[:, :-1] for field in fields]
        pairwise = (a * b + (a + b) * (c + d) + c * d).sum(1)
        linear = torch.stack([field[:, -1] for field in fields]).sum(0)
        return linear + pairwise + self.deep(torch.cat(vectors, dim=1))[:, 0]

    def penalty(self, weight: float, linear_weight: float) -> Tensor:
        """L2 on the embeddings and the network's weights, and on the linear terms."""
        tables = [table for side in (self.users, self.items) for table in (side.own, side.by_tag)]
        weights = [layer.weight for layer in self.deep if isinstance(layer, nn.Linear)]
        linear = _sum_of_squares([table[:, -1] for table in tables])
        return weight * _sum_of_squares([*tables, *weights]) + (linear_weight - weight) * linear


def _sum_of_squares(tensors: list[Tensor]) -> Tensor:
    return torch.stack([tensor.square().sum() for tensor in tensors]).sum()
