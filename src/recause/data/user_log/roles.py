"""What each column of a user's log is for, and how its cells become our rows."""

from collections.abc import Hashable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import field_validator, model_validator

from recause.config import Config
from recause.data.columns import ITEM, ORDER, USER, WEIGHT
from recause.data.log import log_rows
from recause.data.user_log import values
from recause.data.user_log.names import USUAL, is_rating, plain
from recause.errors import RecauseError

# By event type, as `plain` spells it.
USUAL_WEIGHTS = {
    name: weight
    for weight, names in {
        -1.0: "dislike disliked return returned refund",
        0.0: "impression shown skip skipped",
        1.0: "view viewed pageview click clicked play played",
        2.0: "like liked favorite favourite wishlist save share",
        3.0: "cart addtocart basket addtobasket",
        5.0: "purchase purchased buy bought order transaction",
    }.items()
    for name in names.split()
}

OPTIONAL_ROLES = ("label", "reward", "time", "order", "event", "weight")

Name = str | int | None


def column(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    """Return the one column of that name, or raise an error that lists the columns."""
    if not isinstance(frame, pd.DataFrame):
        raise RecauseError(f"Expected a pandas DataFrame, not a {type(frame).__name__}.")
    matches = list(frame.columns).count(name)
    if matches != 1:
        problem = "several columns" if matches else "no column"
        raise RecauseError(f"There is {problem} named {name!r}. The columns are {list(frame.columns)}.")
    return frame[name]


def column_for(frame: pd.DataFrame, name: Hashable, role: str) -> Hashable | None:
    """Return what further rows call one of the log's columns: its name in any case, or else the role's."""
    if not isinstance(frame, pd.DataFrame) or name in frame.columns:
        return name
    for wanted in (plain(name), role, *(USUAL[role] if role in (USER, ITEM, "time") else ())):
        if matches := [each for each in frame.columns if plain(each) == wanted]:
            if len(matches) > 1:
                raise RecauseError(f"Several columns could be the {role}: {matches}. Name one {name!r}.")
            return matches[0]
    return None


def ids_in(frame: pd.DataFrame, name: Hashable, kind: str) -> pd.Series:
    """Return a table's column of users or items, which the log calls `name`."""
    found = column_for(frame, name, kind)
    return column(frame, name if found is None else found)


class Columns(Config):
    """What each column is for. Without `label` every row is a click; with `threshold`, the label is a rating."""

    user: str | int = USER
    item: str | int = ITEM
    label: Name = None
    threshold: float | None = None
    unrated: float | None = None  # the rating that marks an item as taken and not rated
    reward: str | None = None
    time: Name = None
    time_unit: tuple[float, float] | None = None  # kept from the log, so that later rows are read as it was
    day_first: bool | None = None
    order: Name = None
    event: Name = None
    weights: dict[str, float] | None = None  # by event type
    weight: Name = None

    @field_validator("weights", mode="before")
    @classmethod
    def _by_text(cls, weights: object) -> object:
        return {str(name): weight for name, weight in weights.items()} if isinstance(weights, Mapping) else weights

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.user == self.item:
            raise ValueError(f"user and item both name the column {self.user!r}.")
        if self.threshold is not None and self.label is None:
            raise ValueError("threshold needs a label: the column of ratings.")
        if self.time is not None and self.order is not None:
            raise ValueError("give time or order, and not both.")
        if self.weights is not None and self.event is None:
            raise ValueError("weights needs event: the column of event types.")
        return self

    def within(self, frame: pd.DataFrame) -> Self:
        """Return the columns as further rows, such as a history, name them. Rows without the label are clicks."""
        names: dict[str, Any] = {kind: ids_in(frame, getattr(self, kind), kind).name for kind in (USER, ITEM)}
        for role in OPTIONAL_ROLES:
            names[role] = None if getattr(self, role) is None else column_for(frame, getattr(self, role), role)
        if self.label is not None and names["label"] is None:
            rest = [name for name in frame.columns if name not in names.values() and plain(name) != "score"]
            if unread := [name for name in rest if plain(name) in USUAL["label"] or is_rating(name)]:
                raise RecauseError(f"The log's label is {self.label!r}, not {unread[0]!r}. Rename it, or leave it out.")
            names["threshold"] = None
        return self.model_copy(update=names)

    def rows(self, frame: pd.DataFrame, user: ArrayLike, item: ArrayLike, flag: str = "{}") -> pd.DataFrame:
        """Read a frame into the log's schema, given the indices of its users and items."""
        click, reward = self.outcomes(frame)
        optional: dict[str, np.ndarray] = {}
        time: np.ndarray | float = np.nan
        if self.event is not None or self.weight is not None:
            kind, amount = self._event_weights(frame, flag), self._amounts(frame)
            weight = click * np.abs(kind * amount) * np.where((kind < 0) | (amount < 0), -1, 1)
            optional[WEIGHT] = weight.astype(np.float32)
            click, reward = weight > 0, reward if self.label is not None else weight.clip(min=0)
        if self.reward:
            reward = values.numbers(column(frame, self.reward))
        if self.order is not None:
            order = column(frame, self.order)
            optional[ORDER] = values.seconds(order, values.time_unit(order) and (1, 0), self.day_first, flag)
        if self.time is not None:
            times = column(frame, self.time)
            unit = values.time_unit(times)
            time = values.seconds(times, unit and (self.time_unit or unit), self.day_first, flag)
        return log_rows(user, item, click, reward, time).assign(**optional)

    def outcomes(self, frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Return whether each row's label makes it a click, and that label as a number."""
        if self.label is None:
            return np.ones(len(frame), dtype=bool), np.ones(len(frame), dtype=np.float32)
        labels = values.labels(column(frame, self.label))
        if self.threshold is None:
            values.require((labels == 0) | (labels == 1), frame[self.label], "0 or 1 (for ratings, set threshold)")
        elif self.unrated is not None:
            labels = np.where(labels == self.unrated, self.threshold, labels)
        return labels >= (1 if self.threshold is None else self.threshold), labels

    @property
    def rule(self) -> str:
        """A line for the user that says which rows count as clicks."""
        rules = []
        if self.label is not None:
            rules.append(f"{self.label!r} is " + ("true" if self.threshold is None else f"{self.threshold:g} or more"))
        if self.unrated is not None:
            rules[-1] += f", or {self.unrated:g} for not rated"
        if self.event is not None:
            rules.append(f"{self.event!r} has a weight above 0")
        if self.weight is not None:
            rules.append(f"{self.weight!r} is above 0")
        return f"Clicks: rows where {' and '.join(rules)}" if rules else "Clicks: every row counts as one"

    def _event_weights(self, frame: pd.DataFrame, flag: str) -> np.ndarray | float:
        """The weakest kind of click gets 1, so only the ratios of the given weights matter."""
        if self.event is None:
            return 1.0
        given = {_event_name(name): weight for name, weight in (self.weights or USUAL_WEIGHTS).items()}
        events = column(frame, self.event)
        codes, names = pd.factorize(events)
        weights = np.array([*(given.get(_event_name(name), np.nan) for name in names), np.nan])[codes]
        values.require(np.isfinite(weights), events, f"an event type that {flag.format('weights')} gives a weight")
        return weights / min((weight for weight in given.values() if weight > 0), default=1)

    def _amounts(self, frame: pd.DataFrame) -> np.ndarray | float:
        """Each doubling of an amount adds the same, so that one bulk order does not outweigh a history."""
        if self.weight is None:
            return 1.0
        amounts = values.numbers(column(frame, self.weight))
        return np.sign(amounts) * np.log2(1 + np.abs(amounts))


def _event_name(name: Hashable) -> str:
    """Spell an event type so that Add to cart matches add_to_cart, and -1 matches -1.0 but not 1."""
    try:
        return f"{float(str(name)):g}"
    except ValueError:
        return plain(name)
