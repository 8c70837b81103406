"""A log's items by user, so that one user's can be read without a users x items table."""

from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import pad

from recause.storage import Stored


class ByUser(Stored):
    """User u has items[starts[u] : starts[u + 1]], and the same span of `values`."""

    starts: Tensor
    items: Tensor
    values: Tensor | None

    @classmethod
    def of(cls, n_users: int, user: Tensor, item: Tensor, values: Tensor | None = None) -> Self:
        order = user.argsort(stable=True)
        starts = pad(user.bincount(minlength=n_users).cumsum(0), (1, 0))
        return cls(starts=starts, items=item[order].int(), values=None if values is None else values[order])

    def spans(self, users: Tensor) -> list[slice]:
        return list(map(slice, self.starts[users].tolist(), self.starts[users + 1].tolist()))

    def mask(self, users: Tensor, n_items: int) -> Tensor:
        """[users, items] of bool."""
        mask = torch.zeros(len(users), n_items, dtype=torch.bool)
        for row, span in zip(mask, self.spans(users), strict=True):
            row[self.items[span]] = True
        return mask
