"""What a service asks of a recommender or a planner: a table of requests in, and a table of answers out."""

import re
from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple

import pandas as pd

from recause.data.columns import ID, ITEM, USER
from recause.errors import RecauseError
from recause.serving.planner import Planner
from recause.serving.recommender import Recommender

MOST_USERS = 10_000
MOST_SESSIONS = 1000
MOST_ANSWERS = 1_000_000
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,39}")


class Column(NamedTuple):
    """A `kind` of `object` arrives as it was sent. MLflow would cut 1.5 to a whole 1, and refuse 1 as a decimal."""

    name: str
    kind: type
    many: bool = False
    required: bool = True


class Ids:
    """Ids as JSON carries them. Whole numbers stay numbers, and may be sent as text too; all others are text."""

    def __init__(self, name: str, ids: pd.Series) -> None:
        self._name, self._whole = name, pd.api.types.infer_dtype(ids) == "integer"
        self.kind = object if self._whole else str
        self._others = {} if self._whole else {str(own): own for own in ids.tolist() if not isinstance(own, str)}

    def read(self, values: Iterable[Any]) -> list[Any]:
        return [self._read(value) for value in values]

    def write(self, ids: Iterable[Any]) -> list[Any]:
        return list(map(int if self._whole else str, ids))

    def _read(self, value: Any) -> Any:
        if isinstance(value, str) and not self._whole:
            return self._others.get(value, value)
        is_number = isinstance(value, Integral) and not isinstance(value, bool)
        is_exact = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
        if self._whole and (is_number or is_exact or (isinstance(value, str) and _WHOLE.fullmatch(value))):
            return int(value)
        raise RecauseError(f"Each {self._name} must be {'a whole number' if self._whole else 'text'}, not {value!r}.")


def _require_rows(rows: pd.DataFrame, most: int) -> None:
    if not 1 <= len(rows) <= most:
        raise RecauseError(f"A request takes from 1 to {most:,} rows, not {len(rows):,}.")


def _lists(rows: pd.DataFrame, name: str) -> list[list[Any]]:
    """A column of lists. One that is left out, or null, is empty."""
    return [[] if own is None else list(own) for own in rows.get(name, [None] * len(rows))]


class PlannerService:
    """Each row is a session so far, and its answer is the next item."""

    def __init__(self, planner: Planner) -> None:
        self._planner, self._users, self._items = planner, Ids(USER, planner.users[ID]), Ids(ITEM, planner.items[ID])
        user, item = Column(USER, self._users.kind), Column(ITEM, self._items.kind)
        self.inputs = [user, Column("items", item.kind, True, False), Column("rewards", object, True, False)]
        self.outputs = [user, item, Column("step", int)]
        self.defaults: dict[str, Any] = {"repeats": False}

    def example(self) -> pd.DataFrame:
        return pd.DataFrame({USER: self._users.write(self._planner.users[ID][:1]), "items": [[]], "rewards": [[]]})

    def answer(self, rows: pd.DataFrame, repeats: bool) -> pd.DataFrame:
        _require_rows(rows, MOST_SESSIONS)
        users, items = self._users.read(rows[USER]), [self._items.read(own) for own in _lists(rows, "items")]
        chosen = self._planner.next_items(users, items, _lists(rows, "rewards"), repeats=repeats)
        steps = [len(own) + 1 for own in items]
        return pd.DataFrame({USER: self._users.write(users), ITEM: self._items.write(chosen), "step": steps})


class RecommenderService:
    """Each row is a user, whose answer is a row for each of their best items."""

    def __init__(self, model: Recommender) -> None:
        self._model, self._users, self._items = model, Ids(USER, model.users[ID]), Ids(ITEM, model.items[ID])
        user, item = Column(USER, self._users.kind), Column(ITEM, self._items.kind)
        self.inputs = [user]
        self.outputs = [user, item, Column("rank", int), Column("score", float)]
        self.defaults: dict[str, Any] = {"k": 10, "include_seen": False}

    def example(self) -> pd.DataFrame:
        return pd.DataFrame({USER: self._users.write(self._model.users[ID][:1])})

    def answer(self, rows: pd.DataFrame, k: int, include_seen: bool) -> pd.DataFrame:
        _require_rows(rows, MOST_USERS)
        if len(rows) * min(k, len(self._model.items)) > MOST_ANSWERS:
            raise RecauseError(f"Rows x k must be at most {MOST_ANSWERS:,}.")
        top = self._model.recommend(self._users.read(rows[USER]), k, include_seen=include_seen)
        return top.assign(**{USER: self._users.write(top[USER]), ITEM: self._items.write(top[ITEM])})


def service_for(model: Recommender | Planner) -> RecommenderService | PlannerService:
    return PlannerService(model) if isinstance(model, Planner) else RecommenderService(model)
