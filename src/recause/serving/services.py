"""What a service asks of a recommender or a planner: a table of requests in, and a table of answers out."""

import re
from collections.abc import Callable, Iterable
from itertools import groupby
from numbers import Integral
from typing import Any, NamedTuple

import pandas as pd

from recause.data.columns import ID, ITEM, USER
from recause.data.user_log.ids import require_short
from recause.errors import RecauseError, suggest
from recause.serving.planner import Planner
from recause.serving.recommender import Recommender

MOST_ROWS = 10_000
MOST_SESSIONS = 1000
MOST_ANSWERS = 1_000_000
MOST_CHARACTERS = 100_000_000  # of the users' ids, over all rows of an answer
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,39}")
# What each task reads of a request, beside its ids.
_FIELDS = {
    "recommend": {"history", "allow", "block", "k", "include_seen", "by", "reasons"},
    "score": {"by"},
    "explain": set(),
    "similar_items": {"allow", "block", "k"},
}


class Column(NamedTuple):
    """A `kind` of `object` arrives as it was sent. MLflow would cut 1.5 to a whole 1, and refuse a list left out."""

    name: str
    kind: type = object
    required: bool = False


class Ids:
    """Ids as JSON carries them. Whole numbers stay numbers, and may be sent as text too; all others are text."""

    def __init__(self, name: str, ids: pd.Series) -> None:
        self._name, self._whole = name, pd.api.types.is_numeric_dtype(ids) and bool((ids == ids.round()).all())
        self.kind = object if self._whole else str
        self._by_text = {} if self._whole else {str(each): each for each in ids.tolist() if not isinstance(each, str)}

    def read(self, values: Iterable[Any]) -> list[Any]:
        return [self._read(value) for value in values]

    def write(self, ids: pd.Series | list[Any]) -> list[Any]:
        return list(map(int if self._whole else str, ids.tolist() if isinstance(ids, pd.Series) else ids))

    def _read(self, value: Any) -> Any:
        if isinstance(value, str):
            require_short(value, self._name)
        is_whole = isinstance(value, Integral) and not isinstance(value, bool)
        if not self._whole and (is_whole or isinstance(value, str)):
            return self._by_text.get(str(value), str(value))
        is_exact = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
        if self._whole and (is_whole or is_exact or (isinstance(value, str) and _WHOLE.fullmatch(value))):
            return int(value)
        raise RecauseError(f"Each {self._name} must be {'a whole number' if self._whole else 'text'}, not {value!r}.")


def _column(rows: pd.DataFrame, name: str, most: int = MOST_ROWS) -> list[Any]:
    if name not in rows:
        raise RecauseError(f"Each row of this request needs the column '{name}'.")
    if not 1 <= len(rows) <= most:
        raise RecauseError(f"A request takes from 1 to {most:,} rows, not {len(rows):,}.")
    return rows[name].tolist()


def _lists(rows: pd.DataFrame, name: str, read: Callable[[Any], list[Any]] = list) -> list[list[Any] | None]:
    """A column of lists, with None wherever one is left out."""
    cells = rows[name].tolist() if name in rows else [None] * len(rows)
    for cell in cells:
        if isinstance(cell, dict) or not (pd.api.types.is_list_like(cell) or pd.isna(cell)):
            raise RecauseError(f"Column '{name}' must hold a list in each row, not {cell!r}.")
    lists = [cell if pd.api.types.is_list_like(cell) else None for cell in cells]
    if sum(len(each) for each in lists if each is not None) > MOST_ANSWERS:
        raise RecauseError(f"The lists in column '{name}' may have {MOST_ANSWERS:,} entries in all.")
    return [None if each is None else read(each) for each in lists]


class PlannerService:
    """Each row is a session so far, and its answer is the next item."""

    def __init__(self, planner: Planner) -> None:
        self._planner, self._users, self._items = planner, Ids(USER, planner.users[ID]), Ids(ITEM, planner.items[ID])
        user = Column(USER, self._users.kind, True)
        self.inputs = [user, Column("items"), Column("rewards")]
        self.outputs = [user, Column(ITEM, self._items.kind, True), Column("step", int, True)]
        self.defaults: dict[str, Any] = {"repeats": False}

    def example(self) -> pd.DataFrame:
        user, item = self._users.write(self._planner.users[ID][:1]), self._items.write(self._planner.items[ID][:1])
        steps = min(1, self._planner.horizon - 1)
        return pd.DataFrame({USER: user, "items": [item * steps], "rewards": [[self._planner.rewards[1]] * steps]})

    def answer(self, rows: pd.DataFrame, repeats: bool) -> pd.DataFrame:
        users = self._users.read(_column(rows, USER, MOST_SESSIONS))
        items = [each or [] for each in _lists(rows, "items", self._items.read)]
        chosen = self._planner.next_items(
            users, items, [each or [] for each in _lists(rows, "rewards")], repeats=repeats
        )
        steps = [len(each) + 1 for each in items]
        return pd.DataFrame({USER: self._users.write(users), ITEM: self._items.write(chosen), "step": steps})


class RecommenderService:
    """`task` names the method of the recommender that answers."""

    def __init__(self, model: Recommender) -> None:
        self._model, self._users, self._items = model, Ids(USER, model.users[ID]), Ids(ITEM, model.items[ID])
        user, item = Column(USER, self._users.kind), Column(ITEM, self._items.kind)
        self.inputs = [user, item, Column("history"), Column("allow"), Column("block")]
        chances = ["score", "preference", "exposure", "clicked", "liked_unshown", "shown_unliked", "neither"]
        self.outputs = [user, item._replace(required=True), item._replace(name="similar"), Column("rank", int)]
        self.outputs += [
            *(Column(name, float) for name in chances),
            Column("basis", str),
            Column("by", str),
            Column("reason", str),
        ]
        self.defaults: dict[str, Any] = {
            "task": "recommend",
            "k": 10,
            "include_seen": False,
            "by": model.settings["by"],
            "reasons": False,
        }

    def example(self) -> pd.DataFrame:
        return pd.DataFrame({USER: self._users.write(self._model.users[ID][:1])})

    def answer(self, rows: pd.DataFrame, task: str, k: int, include_seen: bool, by: Any, reasons: bool) -> pd.DataFrame:
        tasks: dict[str, Callable[[], pd.DataFrame]] = {
            "recommend": lambda: self._recommend(
                rows, k=self._bounded(rows, k), include_seen=include_seen, by=by, reasons=reasons
            ),
            "score": lambda: self._score(self._pairs(rows), by),
            "explain": lambda: self._model.explain(self._pairs(rows)),
            "similar_items": lambda: self._similar(rows, self._bounded(rows, k)),
        }
        if task not in tasks:
            raise RecauseError(f"Unknown task '{task}'. {suggest(task, tasks)}")
        params = {"k": k, "include_seen": include_seen, "by": by, "reasons": reasons}
        given = {name for name, value in params.items() if value != self.defaults[name]}
        given |= {name for name in ("history", "allow", "block") if name in rows and rows[name].notna().any()}
        if unused := sorted(given - _FIELDS[task]):
            raise RecauseError(f"The task '{task}' does not take {' or '.join(unused)}.")
        if task == "recommend" and ITEM in rows and rows[ITEM].notna().any():
            raise RecauseError("The task 'recommend' does not take item. Use history, allow or block, or another task.")
        table, ids = tasks[task](), {USER: self._users, ITEM: self._items, "similar": self._items}
        return table.assign(**{name: each.write(table[name]) for name, each in ids.items() if name in table})

    def _bounded(self, rows: pd.DataFrame, k: int) -> int:
        if len(rows) * min(k, len(self._model.items)) > MOST_ANSWERS:
            raise RecauseError(f"Rows x k must be at most {MOST_ANSWERS:,}.")
        if (
            USER in rows
            and sum(len(str(user)) for user in rows[USER]) * min(k, len(self._model.items)) > MOST_CHARACTERS
        ):
            raise RecauseError(f"The users' ids x k may have at most {MOST_CHARACTERS:,} characters.")
        return k

    def _similar(self, rows: pd.DataFrame, k: int) -> pd.DataFrame:
        items = self._items.read(_column(rows, ITEM))
        allowed, blocked = (_lists(rows, name, self._items.read) for name in ("allow", "block"))
        tables = [
            self._model.similar_items([items[row] for row in run], k, allow=allow, block=block)
            for (allow, block), run in groupby(range(len(items)), lambda row: (allowed[row], blocked[row]))
        ]
        return pd.concat(tables, ignore_index=True)

    def _recommend(self, rows: pd.DataFrame, **options: Any) -> pd.DataFrame:
        """Neighbouring rows with the same `allow` and `block` are ranked together."""
        users = self._users.read(_column(rows, USER))
        histories, allowed, blocked = (_lists(rows, name, self._items.read) for name in ("history", "allow", "block"))
        if any(histories) and len(set(users)) < len(users):
            raise RecauseError("A request with histories takes each user once.")
        tables = []
        for (allow, block), run in groupby(range(len(users)), lambda row: (allowed[row], blocked[row])):
            places = list(run)
            clicks = [(users[row], item) for row in places for item in histories[row] or []]
            history = self._frame(*zip(*clicks, strict=True)) if clicks else None
            asked = [users[row] for row in places]
            tables.append(self._model.recommend(asked, history=history, allow=allow, block=block, **options))
        return pd.concat(tables, ignore_index=True) if len(tables) > 1 else tables[0]

    def _score(self, pairs: pd.DataFrame, by: Any) -> pd.DataFrame:
        return pairs.set_axis([USER, ITEM], axis=1).assign(score=self._model.score(pairs, by=by), by=by)

    def _pairs(self, rows: pd.DataFrame) -> pd.DataFrame:
        return self._frame(self._users.read(_column(rows, USER)), self._items.read(_column(rows, ITEM)))

    def _frame(self, users: Iterable[Any], items: Iterable[Any]) -> pd.DataFrame:
        return pd.DataFrame({self._model.columns.user: list(users), self._model.columns.item: list(items)})


def service_for(model: Recommender | Planner) -> RecommenderService | PlannerService:
    return PlannerService(model) if isinstance(model, Planner) else RecommenderService(model)
