"""The part of a log that a model is fitted on, and the way back from it to the whole log."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from recause.data.columns import CLICK, ITEM, ORDER, REWARD, TIME, USER, WEIGHT
from recause.data.log import Log, crawlers, withdrawn
from recause.models.core.clicks import Clicks
from recause.models.core.pairs import Lists
from recause.models.core.scorers import Factors, Scorer
from recause.serving.newcomers import FoldIn, with_newcomers


@dataclass(frozen=True)
class TrainingRows:
    """`clicks` has only the users and items with rows. They sit at `users` and `items` in the `whole` log."""

    whole: Log
    clicks: Clicks
    users: np.ndarray
    items: np.ndarray
    crawlers: np.ndarray  # the users who are left out of the fit, and folded in after it

    @classmethod
    def of(cls, log: Log, without_crawlers: bool) -> Self:
        whole = rows = _without_withdrawn_clicks(log)
        crawling = crawlers(np.bincount(log.rows[USER])) & without_crawlers
        if crawling.any():
            rows = whole.with_rows(whole.rows[~crawling[whole.rows[USER]]])
        users, items = rows.present(USER), rows.present(ITEM)
        return cls(whole, Clicks.from_log(rows.subset(users, items)), users, items, np.flatnonzero(crawling))

    @property
    def counts(self) -> dict[str, int]:
        assert self.clicks.log is not None
        counts = {"Repeats of a pair, which counts once": len(self.clicks.log.rows) - len(self.clicks.shown)}
        if len(self.crawlers):
            label = f"Rows of {len(self.crawlers):,} users with so many that they teach nothing about others"
            counts[label] = len(self.whole.rows) - len(self.clicks.log.rows)
        return counts

    def in_whole(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Renumber some rows of the fitted users and items as the whole log does."""
        return rows.assign(**{USER: self.users[rows[USER]], ITEM: self.items[rows[ITEM]]})

    def widen(self, scorer: Scorer) -> dict[str, Any]:
        """Return a recommender's `scorer`, `clicked` and `shown`, for every user and item of the whole log."""
        clicks = self.clicks if self.clicks.shape == self.whole.shape else Clicks.from_log(self.whole)
        scorer = with_newcomers(scorer, self.whole, self.users, self.items)
        if len(self.crawlers):
            users = torch.as_tensor(self.crawlers)
            row, item = clicks.lists.of(users)
            starts = torch.searchsorted(row, torch.arange(len(users) + 1))
            fitted = self.clicks.lists.widened(
                torch.as_tensor(self.users), torch.as_tensor(self.items), self.whole.shape
            )
            folded = FoldIn(scorer, fitted)(Lists(items=item, starts=starts, n_items=clicks.n_items))
            for table, theirs in ((scorer.preference, folded.preference), (scorer.exposure, folded.exposure)):
                if isinstance(table, Factors) and isinstance(theirs, Factors):
                    table.users[users] = theirs.users
        return {
            "scorer": scorer,
            "clicked": clicks.lists,
            "shown": None if clicks.shown is clicks else clicks.shown.lists,
        }


def _without_withdrawn_clicks(log: Log) -> Log:
    """A click that a later dislike takes back becomes a row that was shown and not clicked."""
    rows = log.rows
    if WEIGHT not in rows:
        return log
    kept = ~withdrawn(log.pair_keys(), rows.get(ORDER, rows[TIME]).to_numpy(), rows[WEIGHT].to_numpy())
    return (
        log
        if kept.all()
        else log.with_rows(rows.assign(**{name: rows[name] * kept for name in (CLICK, REWARD, WEIGHT)}))
    )
