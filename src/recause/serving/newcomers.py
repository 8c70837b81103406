"""Vectors for users and items that were not fitted. Each is a regression of the fitted vectors, so any model has it."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from recause.data.log import Log
from recause.errors import UnsuitedError
from recause.models.core.features import Features
from recause.models.core.pairs import Lists
from recause.models.core.scorers import Factors, ItemWeights, Scorer

_MOST_USERS = 30_000
_SHRINKAGES = (1, 8, 64)  # in clicks: a short history counts for less, by a mixture of these


class FoldIn:
    """Predicts a user's vector from the sum of the vectors of the items that they clicked."""

    def __init__(self, scorer: Scorer, clicked: Lists) -> None:
        self._scorer, self._clicked = scorer, clicked
        active = clicked.starts.diff().nonzero()[:, 0]
        self._users = active[:: 1 + len(active) // _MOST_USERS]
        self._lines: dict[int, tuple[Tensor, Tensor, Tensor]] = {}  # by the id of each of the scorer's factors

    def __call__(self, histories: Lists) -> Scorer:
        """A scorer with a user for each list. An empty one gets the mean user."""
        users, empty = torch.arange(histories.shape[0]), histories.starts.diff() == 0
        if isinstance(self._scorer.preference, ItemWeights):
            weights = self._scorer.preference.weights
            share = self._clicked.items.bincount(minlength=len(weights)) / len(self._users)
            vectors = histories.mask(users).float()
            return Scorer(
                preference=Factors(users=torch.where(empty[:, None], share, vectors), items=weights.T, scale="score")
            )

        def folded(factors: Factors) -> Factors:
            centre, weights, mean = self._line(factors)
            moved = (_summary(histories, users, factors.items) - centre) @ weights
            return Factors(users=mean + moved * ~empty[:, None], items=factors.items, scale=factors.scale)

        return self._scorer.changed(folded)

    def _line(self, factors: Factors) -> tuple[Tensor, Tensor, Tensor]:
        if id(factors) not in self._lines:
            design, target = _summary(self._clicked, self._users, factors.items), factors.users[self._users]
            centre, mean = design.mean(0), target.mean(0)
            centred = (design - centre).double()
            gram = centred.T @ centred
            gram.diagonal().mul_(1 + 1 / len(design)).add_(1e-6)
            weights = torch.linalg.solve(gram, centred.T @ (target - mean).double())
            self._lines[id(factors)] = centre, weights.float(), mean
        return self._lines[id(factors)]


def _summary(lists: Lists, users: Tensor, items: Tensor) -> Tensor:
    counts = (lists.starts[users + 1] - lists.starts[users])[:, None]
    sums = torch.cat([lists.sums(users, items), counts], dim=1)
    return torch.cat([sums / (counts + shrinkage) for shrinkage in _SHRINKAGES], dim=1)


def with_newcomers(scorer: Scorer, fitted: Log, whole: Log) -> Scorer:
    """`whole` has more users or items after those of `fitted`, with features and no rows."""
    if whole.shape == fitted.shape:
        return scorer
    if isinstance(scorer.preference, ItemWeights):
        raise UnsuitedError("This model cannot rank users or items that have only features. Use ReCRec.")

    def extended(table: Tensor, side: str) -> Tensor:
        names, known = getattr(whole, side), getattr(fitted, side)
        if len(names) == len(known):
            return table
        features, predicted = Features.of(known), torch.zeros(len(names) - len(known), table.shape[1])
        if features:
            coefficients = features.regress(table, 1.0)
            predicted = Features(names[len(known) :], features.tags).times(coefficients)
            predicted -= features.times(coefficients).mean(0)
        return torch.cat([table, table.mean(0) + predicted])

    return scorer.changed(
        lambda own: Factors(users=extended(own.users, "users"), items=extended(own.items, "items"), scale=own.scale)
    )


def padded(lists: Lists, shape: tuple[int, int]) -> Lists:
    """With an empty list for each new user."""
    starts = pad(lists.starts, (0, shape[0] + 1 - len(lists.starts)), value=len(lists.items))
    return Lists(items=lists.items, starts=starts, n_items=shape[1])
