"""Judging a model from clicks alone, for logs that have no randomly exposed rows."""

from typing import Any

import numpy as np
import torch

from recause.errors import RecauseError
from recause.evaluation.search import Settings, Trials, search
from recause.evaluation.space import SearchSpace
from recause.models.core.clicks import Clicks
from recause.models.core.model import Model
from recause.models.core.scorers import Scorer

_SHARE = 0.15
_MOST_CLICKS = 20_000
_RIVALS = 128
_LIST_LENGTH = 20
_LEAST_EXPOSURE = 0.1


def split_clicks(clicks: Clicks, share: float, most: int, rng: np.random.Generator) -> tuple[Clicks, Clicks] | None:
    """Training and held-out clicks. Each user keeps one for training; None if that leaves nothing."""
    user, item = clicks.user.numpy(), clicks.item.numpy()
    starts, sizes = clicks.user_starts.numpy()[:-1], np.diff(clicks.user_starts.numpy())
    spare = np.ones(len(user), dtype=bool)
    spare[starts[sizes > 0] + rng.integers(sizes[sizes > 0])] = False
    if not spare.any():
        return None
    held = np.zeros_like(spare)
    count = min(most, int(spare.sum()), max(1, round(share * len(user))))
    held[rng.choice(np.flatnonzero(spare), count, replace=False)] = True
    shape = clicks.n_users, clicks.n_items
    return Clicks(user[~held], item[~held], shape), Clicks(user[held], item[held], shape)


class ClickJudge:
    """The gain that held-out clicks would earn in a list of randomly exposed items.

    Each click is weighted by the inverse of its item's estimated exposure, so that a model gains nothing by
    copying what the old system showed.
    """

    def __init__(self, training: Clicks, held: Clicks, rng: np.random.Generator) -> None:
        self._held = held
        self._rivals = torch.from_numpy(rng.permutation(training.n_items)[:_RIVALS])
        exposure = training.popularity_exposure(0.5, smoothing=1).clamp_min(_LEAST_EXPOSURE)
        self._weight = 1 / exposure[held.item]
        # A rival that the user clicked is no rival.
        pairs = held.user[:, None].long() * training.n_items + self._rivals
        clicked = torch.cat([part.user.long() * training.n_items + part.item for part in (training, held)])
        self._counts = ~torch.from_numpy(np.isin(pairs, clicked))

    @classmethod
    def with_training(cls, clicks: Clicks, seed: int) -> "tuple[ClickJudge, Clicks] | None":
        rng = np.random.default_rng(seed)
        parts = split_clicks(clicks, _SHARE, _MOST_CLICKS, rng)
        return parts and (cls(*parts, rng), parts[0])

    def __call__(self, scorer: Scorer) -> np.ndarray:
        own = scorer.preference.at(self._held.user, self._held.item)[:, None]
        rivals = scorer.preference.rows(self._held.user, self._rivals)
        above = (((rivals - own).sign() + 1) / 2 * self._counts).sum(1) / self._counts.sum(1).clamp_min(1)
        gain = 1 / torch.log2(2 + (_LIST_LENGTH - 1) * above)
        return (gain @ self._weight / self._weight.sum())[None].numpy()


def settings_from_clicks(model: Model[Any], clicks: Clicks, given: Settings, budget: int, seed: int) -> Settings:
    space = SearchSpace(model, given)
    if space.is_one_fit:
        return space.config_at([0] * len(space.options)).model_dump()
    split = ClickJudge.with_training(clicks, seed)
    if split is None:
        raise RecauseError(
            "No user has clicked two different items, so there are no tastes to learn. Use model='popularity'."
        )
    judge, training = split
    return search(Trials(space, training, seed, judge), budget)[0].settings
