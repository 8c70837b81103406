"""Vectors for users and items that were not fitted. Each is a regression of the fitted vectors, so any model has it."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.sparse import csr_array, hstack
from torch import Tensor

from recause.data.columns import ITEM, USER
from recause.data.content import Content
from recause.data.log import Log
from recause.models.core.pairs import Lists, Pairs
from recause.models.core.scorers import Factors, HistoryTable, Ranking, Scorer, Table

_MOST_USERS, _MOST_TERMS = 30_000, 3000
_PAIRS_PER_BLOCK = 4096
_SHORT_LENGTHS = (1, 4)
_SHRINKAGES = (1, 8, 64)  # in clicks: a short history counts for less, by a mixture of these


class FoldIn:
    """Predicts a user's vector from the sum of the vectors of the items that they clicked.

    With `short_histories`, the regression also sees a few clicks of each fitted user, so it knows what one click says.
    """

    def __init__(self, scorer: Scorer, clicked: Lists, short_histories: bool = True) -> None:
        self._scorer, self._clicked, self._lengths = scorer, clicked, _SHORT_LENGTHS if short_histories else ()
        active = clicked.starts.diff().nonzero()[:, 0]
        self._users = active[:: 1 + len(active) // _MOST_USERS]
        self._singles: Scorer | None = None
        self._lines: dict[int, tuple[Tensor, Tensor, Tensor]] = {}  # by the id of each of the scorer's factors

    def __call__(self, histories: Lists, fitted: Tensor | None = None) -> Scorer:
        """Return a scorer with a user for each list. An empty one gets the mean user.

        Args:
            fitted: Each one's index among the fitted users, or -1. A fitted vector moves only by what the list adds.
        """
        if isinstance(self._scorer.preference, HistoryTable):
            return self._scorer.model_copy(update={"preference": self._scorer.preference.with_histories(histories)})

        def predicted(factors: Factors, lists: Lists, users: Tensor) -> Tensor:
            centre, weights, mean = self._line(factors)
            has_clicks = lists.starts[users + 1] > lists.starts[users]
            return mean + (_summary(lists, users, factors.items) - centre) @ weights * has_clicks[:, None]

        def folded(factors: Factors) -> Factors:
            users = predicted(factors, histories, torch.arange(histories.shape[0]))
            if fitted is not None and len(known := fitted[fitted >= 0]):
                users[fitted >= 0] += factors.users[known] - predicted(factors, self._clicked, known)
            return Factors(users=users, items=factors.items, scale=factors.scale)

        return self._scorer.changed(folded)

    def strongest_clicks(self, by: Ranking, clicked: Lists, user: Tensor, item: Tensor) -> Tensor:
        """For each pair, return the user's click that alone lifts the item most above the mean user's score, or -1."""
        sources = [torch.zeros(0, dtype=torch.long)]
        for users, items in zip(user.split(_PAIRS_PER_BLOCK), item.split(_PAIRS_PER_BLOCK), strict=True):
            row, source = clicked.of(users)
            lift = self._single_clicks(by).at(source.long(), items[row]) - self._single_clicks(by).at(
                torch.full_like(row, clicked.n_items), items[row]
            )
            lift[source == items[row]] = 0
            most = torch.zeros(len(users)).scatter_reduce_(0, row, lift.float(), "amax")
            best = (lift.float() == most[row]) & (lift > 0)
            sources.append(torch.full((len(users),), -1).index_put_((row[best],), source[best].long()))
        return torch.cat(sources)

    def _single_clicks(self, by: Ranking) -> Table:
        """A table with a user for each item, who clicked only that, and then one who clicked nothing."""
        if self._singles is None:
            count = self._clicked.n_items
            self._singles = self(
                Lists(items=torch.arange(count), starts=torch.arange(count + 2).clamp(max=count), n_items=count)
            )
        return self._singles.table(by)

    def _line(self, factors: Factors) -> tuple[Tensor, Tensor, Tensor]:
        if id(factors) not in self._lines:
            users, short = self._users, torch.arange(len(self._users))
            designs = [_summary(self._clicked, users, factors.items)]
            designs += [
                _summary(_sampled(self._clicked, users, length), short, factors.items) for length in self._lengths
            ]
            design, target = torch.cat(designs), factors.users[users].repeat(len(designs), 1)
            centre, mean = design.mean(0), target.mean(0)
            centred = (design - centre).double()
            gram = centred.T @ centred
            gram.diagonal().mul_(1 + 1 / len(design)).add_(1e-6)
            weights = torch.linalg.solve(gram, centred.T @ (target - mean).double())
            self._lines[id(factors)] = centre, weights.float(), mean
        return self._lines[id(factors)]


def _sampled(lists: Lists, users: Tensor, length: int) -> Lists:
    """Return a list for each of these users, with up to `length` of their items drawn at random."""
    first, end = (lists.starts[index].numpy(force=True)[:, None] for index in (users, users + 1))
    places = torch.as_tensor(np.random.default_rng(0).integers(first, end, (len(users), length)).ravel())
    return Pairs(
        np.arange(len(users)).repeat(length), lists.items[places].numpy(force=True), (len(users), lists.n_items)
    ).lists


def _summary(lists: Lists, users: Tensor, items: Tensor) -> Tensor:
    counts = (lists.starts[users + 1] - lists.starts[users])[:, None]
    sums = torch.cat([lists.sums(users, items), counts], dim=1)
    return torch.cat([sums / (counts + shrinkage) for shrinkage in _SHRINKAGES], dim=1)


def with_newcomers(scorer: Scorer, whole: Log, users: np.ndarray, items: np.ndarray) -> Scorer:
    """Widen a scorer that was fitted on these `users` and `items` of a log. What describes the others places them."""
    if whole.shape == (len(users), len(items)):
        return scorer
    if isinstance(scorer.preference, HistoryTable):
        widened = scorer.preference.widened(torch.as_tensor(users), torch.as_tensor(items), whole.shape)
        return scorer.model_copy(update={"preference": widened})
    by_users, by_items = _placing(whole, USER, users), _placing(whole, ITEM, items)
    return scorer.changed(
        lambda table: Factors(users=by_users(table.users), items=by_items(table.items), scale=table.scale)
    )


def _placing(log: Log, kind: str, fitted: np.ndarray) -> Callable[[Tensor], Tensor]:
    """Return what widens a table of the fitted users or items, by a ridge regression on their content."""
    count = log.shape[kind == ITEM]
    new = np.setdiff1d(np.arange(count), fitted)
    content, design = Content.of(log, kind) if len(new) else None, csr_array((count, 0))
    if content:
        use = (content.terms[new] > 0).sum(0).clip(max=1) * (content.terms[fitted] > 0).sum(0)
        terms = np.argsort(-use, kind="stable")[: min(np.count_nonzero(use), _MOST_TERMS)]
        design = hstack([content.terms[:, terms], csr_array(content.vectors)], format="csr", dtype=float)
    known, centre = design[fitted], design[fitted].sum(0) / len(fitted)
    gram = (known.T @ known).toarray() - len(fitted) * np.outer(centre, centre) + np.eye(len(centre))

    def widen(table: Tensor) -> Tensor:
        values, wide = table.numpy(force=True), table.new_empty(count, table.shape[1])
        coefficients = np.linalg.solve(gram, known.T @ (values - values.mean(0)))
        wide[torch.as_tensor(fitted)] = table
        wide[torch.as_tensor(new)] = torch.as_tensor(
            values.mean(0) + design[new] @ coefficients - centre @ coefficients
        ).float()
        return wide

    return widen
