"""A fitted model that speaks in the user's own ids."""

from functools import cached_property, partial
from typing import Any, Literal, cast, get_args

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import normalize

from recause.data.columns import ITEM, USER
from recause.data.log import Log, are_impressions
from recause.data.user_log.ids import look_up
from recause.data.user_log.roles import Columns, ids_in
from recause.errors import RecauseError
from recause.models.core.pairs import Lists
from recause.models.core.scorers import Factors, Ranking, Scorer, Table
from recause.models.core.top import best_items
from recause.models.recrec import Unlogged, causes
from recause.ranking.two_stage import TwoStage
from recause.serving.check import Check
from recause.serving.history import History, joined_lists
from recause.serving.newcomers import FoldIn
from recause.serving.requests import Barred, Ids, ItemLists, listed, require_choice, require_k
from recause.serving.saving import Saved, on_its_device
from recause.signals.core.events import Events

Question = Literal["preference", "click", "next"]

_BASES = pd.array(["fitted", "history", "fallback"], dtype="str")
_QUESTIONS = pd.array(get_args(Question), dtype="str")
_USERS_FOR_SIMILARITY = 256
_PAIRS_FOR_EXPOSURE = 1 << 23


def _with_questions(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 2 adds the log, the two stages, the default question, and a rival to each row of the check."""
    if check := fields["check"]:
        table = check["comparison"]
        by = np.where(table["protocol"] == "logged", "click", "preference")
        check = check | {"comparison": table.assign(by=by, rival="popularity", rival_ndcg=table["popularity"])}
    return fields | {
        "check": check,
        "settings": fields["settings"] | {"by": "preference"},
        "log": None,
        "two_stage": None,
    }


class Recommender(Saved):
    """A fitted model. `by` picks the question that it answers, and defaults to `settings["by"]`.

    - `preference`: would the user like the item if it were shown?
    - `click`: would they click it, given how often it is shown?
    - `next`: what will they take next? Only a model with a ranker answers this.
    """

    MIGRATIONS = (_with_questions,)

    settings: dict[str, Any]
    columns: Columns
    scorer: Scorer
    clicked: Lists
    shown: Lists | None  # with impressions: every logged pair
    counts: dict[str, int]  # what was read, and by which rules
    check: Check | None  # None if nothing was held out
    log: Log | None  # for `update` and `next`. Format 1 did not keep it.
    two_stage: TwoStage | None

    def __repr__(self) -> str:
        sizes = f"{len(self.users):,} users, {len(self.items):,} items"
        return f"<Recommender {self.settings['model']}: {sizes}, by {self.settings['by']}>"

    __str__ = __repr__

    @on_its_device
    def recommend(
        self,
        users: Ids | None = None,
        k: int = 10,
        *,
        history: pd.DataFrame | None = None,
        include_seen: bool = False,
        allow: ItemLists | None = None,
        block: ItemLists | None = None,
        by: Question | None = None,
        reasons: bool = False,
    ) -> pd.DataFrame:
        """Return each user's `k` best items: user, item, rank, score, basis, by.

        `basis` is "fitted", "history", or "fallback" for an unknown user with no known click.

        Args:
            users: By default those of `history`, or else all.
            history: Further rows like the log's, which take effect with no refit.
            include_seen: Also list items that the user has a row for.
            allow: The only items to list. For each user, give a mapping or a table of users and items.
            block: Items never to list, in the same forms.
            reasons: Add a column `reason`, with what most raised each item's score.
        """
        by = self._question(by)
        if users is None and history is not None:
            users = ids_in(history, self.columns.user, USER).unique()
        asked = self._ids[USER] if users is None else pd.Index(listed(users), tupleize_cols=False)
        barred = Barred.of(allow, block, asked, self._ids[ITEM], self.columns)
        require_k(k, len(asked), len(self.items) - (int(barred.for_all.sum()) if barred else 0))
        index = np.arange(len(asked)) if users is None else look_up(self._ids[USER], asked, USER)
        given = None if history is None else History.read(history, self.columns, asked, self._ids[ITEM])
        rank = self._rank_next if by == "next" else partial(self._rank_by_scorer, by)
        (row, place, item, score, *words), changed = rank(index, given, k, include_seen, barred, reasons)
        table = {USER: asked.array.take(row), ITEM: self._ids[ITEM].array.take(item), "rank": place + 1, "score": score}
        table["basis"] = _BASES.take(np.where(changed, 1, 2 * (index < 0))[row])
        table["by"] = _QUESTIONS.take(np.full(len(row), get_args(Question).index(by)))
        return pd.DataFrame(
            table | ({"reason": pd.array(words[0].tolist(), dtype="str")} if reasons else {}), copy=False
        )

    @on_its_device
    def score(self, pairs: pd.DataFrame, *, by: Question | None = None) -> np.ndarray:
        """Return a score for each row of `pairs`, which has the log's columns of ids or `user` and `item`."""
        by, (user, item) = self._question(by), self._pairs(pairs)
        if by == "next" and self.two_stage:
            users, row = np.unique(user.numpy(force=True), return_inverse=True)
            return self.two_stage.score(self._events.of_users(users), row, item.numpy(force=True))
        table = self.scorer.table(cast(Ranking, by))
        return table.natural(table.at(user, item)).numpy(force=True)

    @on_its_device
    def update(
        self,
        rows: pd.DataFrame,
        *,
        user_features: pd.DataFrame | None = None,
        item_features: pd.DataFrame | None = None,
    ) -> Recommender:
        """Return a model that has also learned from these rows, with the same settings and ranker, and no search.

        Rows that the model already has are skipped. The tables of features may describe new or known ids.
        """
        from recause.training.update import updated

        return updated(self, rows, {USER: user_features, ITEM: item_features})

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
        table = pd.DataFrame({kind: ids_in(pairs, getattr(self.columns, kind), kind) for kind in (USER, ITEM)})
        return table.assign(**{name: part.numpy(force=True) for name, part in values.items()}, basis=self.basis)

    @on_its_device
    def underexposed_items(self, k: int = 20, *, unlogged: Unlogged | None = None) -> pd.DataFrame:
        """The items that most users would like and were never shown. `missed_users` is how many."""
        require_k(k, 1, len(self.items))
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
        table = pd.DataFrame({ITEM: self._ids[ITEM], **{name: part.numpy(force=True) for name, part in values.items()}})
        return table.nlargest(k, "missed_users").reset_index(drop=True).assign(basis=self.basis)

    @on_its_device
    def similar_items(
        self, items: Ids, k: int = 10, *, allow: Ids | None = None, block: Ids | None = None
    ) -> pd.DataFrame:
        """Return the items that the same users prefer: item, similar, rank, and the correlation of their scores."""
        asked = self._known(ITEM, listed(items))
        require_k(k, len(asked), len(self.items))
        barred = Barred.of(allow, block, None, self._ids[ITEM], self.columns)
        off_limits = barred.for_search(np.arange(len(asked))) if barred else None
        best = best_items(self._likeness, asked, k, self._itself, off_limits)
        row, place, item, score = (part.numpy(force=True) for part in best)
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
            is_whole = self.shown and are_impressions(len(self.shown.items), len(self.clicked.items))
            return "unshown" if is_whole and self.columns.threshold is None else "unknown"
        require_choice("unlogged", given, Unlogged)
        if given == "unshown" and not self.shown:
            raise RecauseError("A log of clicks alone does not say what was unshown.")
        return given

    @cached_property
    def _fold_in(self) -> FoldIn:
        return FoldIn(self.scorer, self.clicked, short_histories=self.log is not None)  # format 1 keeps its answers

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
        user, item = (self._known(kind, ids_in(pairs, getattr(self.columns, kind), kind)) for kind in (USER, ITEM))
        return user, item

    def _question(self, by: Question | None) -> Question:
        by = self.settings["by"] if by is None else by
        require_choice("by", by, Question)
        if by == "next" and not self.two_stage:
            raise RecauseError(
                "This model has no ranker to answer by='next'. Fit the model auto with time, order or by='next'."
            )
        return by

    @cached_property
    def _events(self) -> Events:
        assert self.log and self.two_stage
        return Events.of(self.log.rows, self.log.shape, self.two_stage.signals.clock, self.columns.threshold)

    @cached_property
    def _item_names(self) -> np.ndarray:
        return self._ids[ITEM].astype(str).to_numpy().astype(np.dtypes.StringDType())

    def _rank_next(
        self,
        index: np.ndarray,
        given: History | None,
        k: int,
        include_seen: bool,
        barred: Barred | None,
        reasons: bool,
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """Return the columns of the lists, and whether each user has a new click in `given`."""
        assert self.two_stage
        logged = self._events.of_users(index)
        events = given.joined_events(logged) if given else logged
        best, words = self.two_stage.best(
            events, k, include_seen, barred.mask if barred else None, self._item_names if reasons else None
        )
        columns = [part.numpy() for part in best] + ([] if words is None else [words])
        return columns, events.clicks.per_user != logged.clicks.per_user

    def _rank_by_scorer(
        self,
        by: Ranking,
        index: np.ndarray,
        given: History | None,
        k: int,
        include_seen: bool,
        barred: Barred | None,
        reasons: bool,
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """The same for preference and clicks. Users who are unknown or have further rows are folded in."""
        table = self.scorer.table(by)

        def best(places: np.ndarray, table: Table, user: Tensor, clicked: Lists, seen: Lists) -> list[np.ndarray]:
            off_limits = barred.for_search(places) if barred else None
            found = best_items(table, user, k, Lists.empty(seen.shape) if include_seen else seen, off_limits)
            row, *rest = (part.numpy(force=True) for part in found._replace(value=table.natural(found.value)))
            words = [self._scorer_reasons(by, clicked, user[found.row], found.item)] if reasons else []
            return [places[row], *rest, *words]

        further = index < 0
        if given:
            further[given.rows[USER]] = True
        fitted, others, changed = np.flatnonzero(~further), np.flatnonzero(further), np.zeros(len(index), dtype=bool)
        columns = best(fitted, table, torch.as_tensor(index[fitted]), self.clicked, self._seen)
        if len(others):
            clicked, seen = (
                joined_lists(lists, index, others, given, only_clicks)
                for lists, only_clicks in ((self.clicked, True), (self._seen, False))
            )
            known = torch.as_tensor(index[others])
            before = (self.clicked.starts[known + 1] - self.clicked.starts[known]) * (known >= 0)
            changed[others] = (clicked.starts.diff() > before).numpy(force=True)
            folded = best(others, self._fold_in(clicked, known).table(by), torch.arange(len(others)), clicked, seen)
            columns = [np.concatenate(parts) for parts in zip(columns, folded, strict=True)]
            order = columns[0].argsort(kind="stable")
            columns = [part[order] for part in columns]
        return columns, changed

    def _scorer_reasons(self, by: Ranking, clicked: Lists, user: Tensor, item: Tensor) -> np.ndarray:
        sources = self._fold_in.strongest_clicks(by, clicked, user, item).numpy(force=True)
        return np.where(sources >= 0, "because you took " + self._item_names[sources], "widely liked")
