"""What a request for lists may ask, and which items it bars."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self, get_args

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from recause.data.columns import ITEM, USER
from recause.data.user_log.ids import look_up
from recause.data.user_log.roles import Columns, ids_in
from recause.errors import RecauseError
from recause.models.core.pairs import Lists, Pairs
from recause.models.core.top import BarredByRow
from recause.serving.memory import usable_bytes

Ids = Iterable[Hashable] | Hashable
# Items for everyone; or for each user, as a mapping or as a table of users and items.
type ItemLists = Ids | Mapping[Any, Ids] | pd.DataFrame

MOST_RECOMMENDATIONS = 500_000_000
_BYTES_PER_RECOMMENDATION = 100  # at the peak of a call


def listed(ids: Any) -> Any:
    """Return one id or many as a sequence."""
    if isinstance(ids, pd.DataFrame):
        raise RecauseError("Expected ids, not a DataFrame. Pass one of its columns.")
    if isinstance(ids, pd.Series | pd.Index | np.ndarray):
        return ids
    return list(ids) if pd.api.types.is_list_like(ids) else [ids]


def require_k(k: int, lists: int, items: int) -> None:
    """Refuse a length of list that is no count, or that gives more rows than a call may or than memory holds."""
    if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
        raise RecauseError(f"k must be a whole number from 1 up, not {k!r}.")
    rows = lists * min(k, items)
    if rows > 1_000_000 and rows > (most := min(MOST_RECOMMENDATIONS, usable_bytes() // _BYTES_PER_RECOMMENDATION)):
        raise RecauseError(
            f"One call gives at most {most:,} rows on this machine, not {rows:,}. Ask for fewer users, or a lower k."
        )


def require_choice(name: str, value: str, choices: Any) -> None:
    if value not in get_args(choices):
        raise RecauseError(f"{name} must be {' or '.join(map(repr, get_args(choices)))}, not {value!r}.")


@dataclass(frozen=True)
class Barred:
    """The items that may not be listed. Those that the model does not know are ignored."""

    for_all: np.ndarray  # [items] of bool
    # For each of allow and block that goes by user: whether it allows, its lists, and each asked user's list or -1.
    by_user: list[tuple[bool, Lists, np.ndarray]]

    @classmethod
    def of(
        cls, allow: ItemLists | None, block: ItemLists | None, asked: pd.Index | None, items: pd.Index, columns: Columns
    ) -> Self | None:
        """Match the lists to the `asked` users and the model's items. A user without a list is not limited by it."""
        if allow is None and block is None:
            return None
        for_all, by_user = np.zeros(len(items), dtype=bool), []
        for given, allows in ((allow, True), (block, False)):
            if given is None:
                continue
            if (lists := _by_user(given, columns)) is None:
                index = look_up(items, listed(given), ITEM)
                for_all |= np.isin(np.arange(len(items)), index, invert=allows)
                continue
            if asked is None:
                raise RecauseError("Here allow and block take lists of items, and not a list for each user.")
            owners, user, ids = lists
            place, distinct = asked.factorize(use_na_sentinel=False)
            owner, item = look_up(distinct, owners, USER), look_up(items, ids, ITEM)
            kept = (owner[user] >= 0) & (item >= 0)
            pairs = Pairs(owner[user][kept], item[kept], (len(distinct), len(items)))
            by_user.append((allows, pairs.lists, np.where(np.isin(place, owner), place, -1)))
        return cls(for_all, by_user)

    def mask(self, places: np.ndarray) -> np.ndarray:
        """Return what is barred to the users at these places among those asked for: [items] or [users, items]."""
        barred = self.for_all
        for allows, lists, owner in self.by_user:
            theirs = lists.mask(torch.as_tensor(owner[places].clip(0), device=lists.items.device)).numpy(force=True)
            barred = barred | ((theirs != allows) & (owner[places] >= 0)[:, None])
        return barred

    def for_search(self, places: np.ndarray) -> Tensor | BarredByRow:
        """Return the same in the form that `best_items` takes."""
        if self.by_user:
            return lambda rows: torch.as_tensor(self.mask(places[rows]))
        return torch.as_tensor(np.flatnonzero(self.for_all))


def _by_user(given: Any, columns: Columns) -> tuple[Any, np.ndarray, Any] | None:
    """Return the users who have a list, each entry's place among them, and its item. None for one list for all."""
    if isinstance(given, pd.DataFrame):
        user, owners = pd.factorize(ids_in(given, columns.user, USER), use_na_sentinel=False)
        return owners, user, ids_in(given, columns.item, ITEM)
    if isinstance(given, pd.Series) and given.dtype == object and given.map(pd.api.types.is_list_like).any():
        given = given.to_dict()
    if not isinstance(given, Mapping):
        return None
    lists = [listed(ids) for ids in given.values()]
    user = np.repeat(np.arange(len(lists)), np.array([len(ids) for ids in lists], dtype=int))
    return list(given), user, [item for ids in lists for item in ids]
