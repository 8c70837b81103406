"""A fitted model that speaks in the user's own ids."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from numbers import Integral
from typing import Any, get_args

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import normalize

from recause.data.columns import ITEM, USER
from recause.data.user_log.frames import Columns, column
from recause.data.user_log.ids import look_up
from recause.errors import RecauseError
from recause.models.core.pairs import Lists, Pairs
from recause.models.core.scorers import Factors, Ranking, Scorer
from recause.models.core.top import Best, best_items
from recause.models.recrec import Unlogged, causes
from recause.serving.check import Check
from recause.serving.newcomers import FoldIn
from recause.serving.saving import Saved, on_its_device

Ids = Iterable[Hashable] | Hashable

MOST_RECOMMENDATIONS = 500_000_000
_BASES = pd.array(["fitted", "history", "fallback"], dtype="str")
_USERS_FOR_SIMILARITY = 256
_PAIRS_FOR_EXPOSURE = 1 << 23


class Recommender(Saved):
    settings: dict[str, Any]
    columns: Columns
    scorer: Scorer
    clicked: Lists
    shown: Lists | None  # with impressions: every logged pair
    counts: dict[str, int]  # what was read, and by which rules
    check: Check | None  # None if nothing was held out

    def __repr__(self) -> str:
        return f"<Recommender {self.settings['model']}: {len(self.users):,} users, {len(self.items):,} items>"

    __str__ = __repr__

    @on_its_device
    def recommend(
        self,
        users: Ids | None = None,
        k: int = 10,
        *,
        history: pd.DataFrame | None = None,
        include_seen: bool = False,
        allow: Ids | None = None,
        block: Ids | None = None,
        by: Ranking = "preference",
    ) -> pd.DataFrame:
        """Each user's `k` best items that they have not seen: user, item, rank, score, basis.

        `history` has more rows like the log's, and its users are folded in with no refit. `basis` is "fitted",
        "history", or "fallback" for an unknown user with no known click. `users=None` means those of `history`,
        or else all.
        """
        _require_choice("by", by, Ranking)
        if users is None and history is not None:
            users = column(history, self.columns.user).unique()
        asked = self._ids[USER] if users is None else pd.Index(_listed(users), tupleize_cols=False)
        _require_k(k, len(asked), len(self.items))
        index = np.arange(len(asked)) if users is None else look_up(self._ids[USER], asked, USER)
        barred = self._barred(allow, block)

        def best(scorer: Scorer, user: Tensor, seen: Lists) -> Best:
            table = scorer.table(by)
            found = best_items(table, user, k, Lists.empty(seen.shape) if include_seen else seen, barred)
            return found._replace(value=table.natural(found.value))

        basis = np.where(index < 0, 2, 0)
        if history is not None:
            basis[asked.isin(column(history, self.columns.user))] = 2
        fitted, others = np.flatnonzero(basis == 0), np.flatnonzero(basis)
        parts = [(fitted, best(self.scorer, torch.as_tensor(index[fitted]), self._seen))]
        if len(others):
            clicked, seen = self._histories(asked[others], index[others], history)
            basis[others[clicked.starts.diff().numpy(force=True) > 0]] = 1
            parts.append((others, best(self._fold_in(clicked), torch.arange(len(others)), seen)))
        row, place, item, score = _in_order(parts)
        table = {USER: asked.array.take(row), ITEM: self._ids[ITEM].array.take(item), "rank": place + 1, "score": score}
        return pd.DataFrame({**table, "basis": _BASES.take(basis[row])}, copy=False)

    @on_its_device
    def score(self, pairs: pd.DataFrame, *, by: Ranking = "preference") -> np.ndarray:
        """One score for each row of `pairs`, which has the user and item columns of the log."""
        _require_choice("by", by, Ranking)
        table = self.scorer.table(by)
        return table.natural(table.at(*self._pairs(pairs))).numpy(force=True)

    @on_its_device
    def explain(self, pairs: pd.DataFrame, *, unlogged: Unlogged | None = None) -> pd.DataFrame:
        """Each pair's preference and exposure, and the probability of each cause, given what the log says of it.

        Clicks identify only preference times exposure, so `basis` names what tells them apart. `unlogged` says
        whether a pair that the log lacks was "unshown", the default for impressions, or "unknown".
        """
        user, item = self._pairs(pairs)
        preference, exposure = (table.natural(table.at(user, item)) for table in self._probabilities)
        clicked, shown = (lists.contains(user, item) for lists in (self.clicked, self._seen))
        values = {
            "preference": preference,
            "exposure": exposure,
            **causes(preference, exposure, clicked, shown, self._unlogged(unlogged)),
        }
        table = pairs[[self.columns.user, self.columns.item]].set_axis([USER, ITEM], axis=1)
        return table.assign(**{name: own.numpy(force=True) for name, own in values.items()}, basis=self.basis)

    @on_its_device
    def underexposed_items(self, k: int = 20, *, unlogged: Unlogged | None = None) -> pd.DataFrame:
        """The items that most users would like and were never shown. `missed_users` is how many."""
        _require_k(k, 1, len(self.items))
        users = self._sample(max(1, _PAIRS_FOR_EXPOSURE // len(self.items)))
        preference, exposure = (table.rows(users).sigmoid() for table in self._probabilities)
        clicked, shown = (lists.mask(users) for lists in (self.clicked, self._seen))
        missed = causes(preference, exposure, clicked, shown, self._unlogged(unlogged))["liked_unshown"]
        values = {
            "clicks": self.clicked.items.bincount(minlength=len(self.items)),
            "preference": preference.mean(0),
            "exposure": exposure.mean(0),
            "missed_users": missed.mean(0) * len(self.users),
        }
        table = pd.DataFrame({ITEM: self._ids[ITEM], **{name: own.numpy(force=True) for name, own in values.items()}})
        return table.nlargest(k, "missed_users").reset_index(drop=True).assign(basis=self.basis)

    @on_its_device
    def similar_items(self, items: Ids, k: int = 10) -> pd.DataFrame:
        """The items that the same users prefer: item, similar, rank, and the correlation of their scores."""
        asked = self._known(ITEM, _listed(items))
        _require_k(k, len(asked), len(self.items))
        row, place, item, score = (own.numpy(force=True) for own in best_items(self._likeness, asked, k, self._itself))
        ids = self._ids[ITEM]
        return pd.DataFrame(
            {ITEM: ids[asked.numpy(force=True)[row]], "similar": ids[item], "rank": place + 1, "score": score}
        )

    @property
    def basis(self) -> str | None:
        """What the split into preference and exposure rests on. None if the model makes no such split."""
        return (self.settings["calibration"] or {}).get("basis")

    @property
    def _seen(self) -> Lists:
        return self.shown or self.clicked

    @property
    def _probabilities(self) -> tuple[Any, Any]:
        if self.basis is None:
            raise RecauseError("Only a ReCRec model with one fit, on a log large enough to calibrate it, can explain.")
        return self.scorer.preference, self.scorer.exposure

    def _unlogged(self, given: Unlogged | None) -> Unlogged:
        """People rate only some of what they see, but a log of impressions has all that was shown."""
        if given is None:
            return "unshown" if self.shown and self.columns.threshold is None else "unknown"
        _require_choice("unlogged", given, Unlogged)
        if given == "unshown" and not self.shown:
            raise RecauseError("A log of clicks alone does not say what was unshown.")
        return given

    @cached_property
    def _fold_in(self) -> FoldIn:
        return FoldIn(self.scorer, self.clicked)

    @cached_property
    def _likeness(self) -> Factors:
        scores = self.scorer.preference.rows(self._sample(_USERS_FOR_SIMILARITY))
        scores = scores - scores.mean(1, keepdim=True)
        if not (scores - scores[0]).any():
            raise RecauseError("This model ranks alike for all users, so it knows no similar items.")
        vectors = normalize((scores - scores.mean(0)).T.contiguous())
        return Factors(users=vectors, items=vectors, scale="score")

    @cached_property
    def _itself(self) -> Lists:
        count = len(self.items)
        return Lists(items=torch.arange(count), starts=torch.arange(count + 1), n_items=count)

    def _sample(self, count: int) -> Tensor:
        return torch.as_tensor(np.random.default_rng(0).permutation(len(self.users))[:count])

    def _pairs(self, pairs: pd.DataFrame) -> tuple[Tensor, Tensor]:
        return self._known(USER, column(pairs, self.columns.user)), self._known(ITEM, column(pairs, self.columns.item))

    def _barred(self, allow: Ids | None, block: Ids | None) -> Tensor | None:
        """Items that the model does not know are ignored in both."""
        if allow is None and block is None:
            return None
        barred = np.full(len(self.items) + 1, allow is not None)  # the last place takes the unknown
        for ids, value in ((allow, False), (block, True)):
            if ids is not None:
                barred[look_up(self._ids[ITEM], _listed(ids), ITEM)] = value
        return torch.as_tensor(np.flatnonzero(barred[:-1]))

    def _histories(self, asked: pd.Index, index: np.ndarray, history: pd.DataFrame | None) -> tuple[Lists, Lists]:
        """What each of these users clicked and saw, in the log and in `history`."""
        rows = pd.DataFrame({"row": [], ITEM: [], "click": []}).astype({"row": int, ITEM: int, "click": bool})
        if history is not None and len(history):
            labelled = self.columns.label in history.columns
            new = {
                USER: column(history, self.columns.user).to_numpy(object),
                ITEM: look_up(self._ids[ITEM], column(history, self.columns.item), ITEM),
                "click": self.columns.outcomes(history)[0] if labelled else True,
            }
            rows = pd.DataFrame({USER: asked.to_numpy(object), "row": range(len(asked))}).merge(
                pd.DataFrame(new).query("item >= 0")
            )
        known = np.flatnonzero(index >= 0)

        def joined(logged: Lists, more: pd.DataFrame) -> Lists:
            row, item = (own.numpy(force=True) for own in logged.of(torch.as_tensor(index[known])))
            return Pairs(
                np.append(known[row], more["row"]), np.append(item, more[ITEM]), (len(asked), len(self.items))
            ).lists

        return joined(self.clicked, rows[rows["click"]]), joined(self._seen, rows)


def _listed(ids: Any) -> Any:
    if isinstance(ids, pd.DataFrame):
        raise RecauseError("Expected ids, not a DataFrame. Pass one of its columns.")
    if isinstance(ids, pd.Series | pd.Index | np.ndarray):
        return ids
    return list(ids) if pd.api.types.is_list_like(ids) else [ids]


def _in_order(parts: list[tuple[np.ndarray, Best]]) -> list[np.ndarray]:
    """Lists for some of the asked users each -> the columns of one list in the order asked."""
    columns = [[rows[best.row.numpy(force=True)], *(own.numpy(force=True) for own in best[1:])] for rows, best in parts]
    if len(columns) == 1:
        return columns[0]
    joined = [np.concatenate(own) for own in zip(*columns, strict=True)]
    order = joined[0].argsort(kind="stable")
    return [own[order] for own in joined]


def _require_k(k: int, lists: int, items: int) -> None:
    if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
        raise RecauseError(f"k must be a whole number from 1 up, not {k!r}.")
    if lists * min(k, items) > MOST_RECOMMENDATIONS:
        raise RecauseError(f"One call gives at most {MOST_RECOMMENDATIONS:,} rows. Ask for fewer users, or a lower k.")


def _require_choice(name: str, value: str, choices: Any) -> None:
    if value not in get_args(choices):
        raise RecauseError(f"{name} must be {' or '.join(map(repr, get_args(choices)))}, not {value!r}.")
