"""A fitted model that speaks in the user's own ids."""

import os
from collections.abc import Hashable, Iterable
from functools import cached_property
from numbers import Integral
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from recause.data.columns import ID, ITEM, USER
from recause.data.frames import column
from recause.errors import RecauseError
from recause.models.core.scorers import Scorer, best_items
from recause.storage import CONTENTS, TENSORS, Stored


class Recommender(Stored):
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

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write to a folder that is new, empty, or holds only an earlier model, which it replaces."""
        target = Path(folder).resolve()
        if target.exists() and not _is_replaceable(target):
            raise RecauseError(f"{folder} holds something other than a saved model, so it is left as it is.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as scratch:
            self.write(Path(scratch, "new"))
            if target.exists():
                target.rename(Path(scratch, "old"))
            Path(scratch, "new").rename(target)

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


def _is_replaceable(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    names = {path.name for path in folder.iterdir()}
    return not names or (CONTENTS in names and names <= {CONTENTS, TENSORS, "users.parquet", "items.parquet"})


def load(folder: str | os.PathLike[str]) -> Recommender:
    """Open a model that `Recommender.save` wrote."""
    return Recommender.read(Path(folder))
