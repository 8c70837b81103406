"""A fitted model that speaks in the user's own ids."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from recause.data.columns import ID, ITEM, USER
from recause.data.frames import column
from recause.errors import RecauseError
from recause.models.core.scorers import Scorer, best_items
from recause.serving.saving import Saved


class Recommender(Saved):
    settings: dict[str, Any]
    user_column: str
    item_column: str
    users: pd.DataFrame
    items: pd.DataFrame
    scorer: Scorer
    seen_items: Tensor  # user u clicked seen_items[seen_starts[u] : seen_starts[u + 1]]
    seen_starts: Tensor

    def __repr__(self) -> str:
        return f"<Recommender {self.settings['model']}: {len(self.users):,} users, {len(self.items):,} items>"

    __str__ = __repr__

    def score(self, pairs: pd.DataFrame) -> np.ndarray:
        """The preference for each row of `pairs`, which has the user and item columns of the log."""
        user = self._indices(USER, column(pairs, self.user_column))
        item = self._indices(ITEM, column(pairs, self.item_column))
        return self.scorer.preference.natural(self.scorer.preference.at(user, item)).numpy()

    def recommend(
        self, users: Iterable[Hashable] | Hashable | None = None, k: int = 10, *, include_seen: bool = False
    ) -> pd.DataFrame:
        """Each user's `k` best items that they have not clicked: user, item, rank, score. None means all."""
        if not isinstance(k, Integral) or k < 1:
            raise RecauseError(f"k must be a whole number from 1 up, not {k!r}.")
        if users is None:
            user = torch.arange(len(self.users))
        else:
            user = self._indices(USER, list(users) if pd.api.types.is_list_like(users) else [users])
        best = best_items(self.scorer.preference, user, k, None if include_seen else self.seen_items, self.seen_starts)
        return pd.DataFrame(
            {
                USER: self._ids[USER].take(user[best.row].numpy()),
                ITEM: self._ids[ITEM].take(best.item.numpy()),
                "rank": best.place.numpy() + 1,
                "score": self.scorer.preference.natural(best.value).numpy(),
            }
        )

    @cached_property
    def _ids(self) -> dict[str, pd.Index]:
        return {USER: pd.Index(self.users[ID]), ITEM: pd.Index(self.items[ID])}

    def _indices(self, kind: str, ids: Any) -> Tensor:
        index = self._ids[kind].get_indexer(ids)
        if (index < 0).any():
            unknown = pd.Index(ids)[index < 0].unique()
            raise RecauseError(
                f"The log had no {kind} {unknown[:5].tolist()} ({len(unknown)} unknown in all). "
                f"Its ids look like {self._ids[kind][:3].tolist()}."
            )
        return torch.from_numpy(index)
