"""Fitted models. Evaluation and serving score through these, so they give the same answers."""

import torch
from torch import Tensor

from recause.storage import Stored

_PAIRS_PER_BLOCK = 16_384


class Factors(Stored):
    """A table held as a product. A bias is a column that meets a column of ones on the other side."""

    users: Tensor  # [users, k]
    items: Tensor  # [items, k]

    def at(self, user: Tensor, item: Tensor) -> Tensor:
        """user, item [pairs] -> [pairs]."""
        blocks = zip(user.split(_PAIRS_PER_BLOCK), item.split(_PAIRS_PER_BLOCK), strict=True)
        return torch.cat([(self.users.index_select(0, u) * self.items.index_select(0, i)).sum(1) for u, i in blocks])

    def rows(self, user: Tensor, item: Tensor | slice = slice(None)) -> Tensor:
        """user [n] -> [n, items], or the columns in `item`."""
        return self.users.index_select(0, user) @ self.items[item].T

    def clone(self) -> "Factors":
        return Factors(users=self.users.clone(), items=self.items.clone())


class Scorer(Stored):
    """Ranks by `preference`, which is a logit if `logistic`. `exposure` is a logit, where there is one."""

    preference: Factors
    exposure: Factors | None = None
    logistic: bool = True

    def to_scores(self, preference: Tensor) -> Tensor:
        """The scores that users see. Float64 keeps strong preferences from rounding to a tie."""
        return preference.double().sigmoid() if self.logistic else preference.double()
