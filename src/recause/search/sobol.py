"""The search that a run gives every model: the same number of trials, at the same Sobol points of its space."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from torch.quasirandom import SobolEngine

from recause.devices import computing_on
from recause.models.core.model import Model
from recause.search.space import SearchSpace
from recause.search.task import Choices, SearchTask
from recause.search.trials import Trial, Trials, Tried

_MOST_SEARCHED = 32
_NEIGHBOURHOOD = 0.4  # the width of the second round's box, as a share of each range


def choose_settings(
    model: Model[Any], task: SearchTask, given: Mapping[str, Any], budget: int, parts: Sequence[Tried] = ()
) -> Choices:
    """Search a model's space, under what the user has `given`. `parts` are trials that other workers have fitted."""
    space = SearchSpace(model, given)
    trials = task.trials(space, parts)
    return task.choices(model, given, f"{budget} trials", sobol_search(trials, space, budget), trials.all)


def sobol_search(trials: Trials, space: SearchSpace, budget: int) -> list[Trial]:
    """Return the best trial for each fold.

    Folds share the first round but refine separately, so no fold's test rows influence its settings.

    Args:
        budget: Trials per fold, over both rounds.
    """
    best = []
    for chooser, near in enumerate(_second_rounds(trials, space, budget)):
        tried = _try(trials, space, np.concatenate([_points(budget)[0], near]))
        best.append(max(tried, key=lambda pair: pair[1].scores[chooser])[1])
    return best


def try_part(
    model: Model[Any],
    task: SearchTask,
    given: Mapping[str, Any],
    budget: int,
    earlier: Sequence[Tried],
    part: int,
    parts: int,
) -> Tried:
    """Fit one worker's share of the first round or, if `earlier` holds that round, of the second."""
    space = SearchSpace(model, given)
    trials = task.trials(space, earlier)
    points = np.concatenate(_second_rounds(trials, space, budget)) if trials.known else _points(budget)[0]
    return trials.share((space.config_at(point.tolist()) for point in points), part, parts)


@cache
def _points(budget: int) -> list[np.ndarray]:
    """Return each round's points in the unit cube, half of the budget for each."""
    with computing_on("cpu"):
        return np.split(SobolEngine(_MOST_SEARCHED, scramble=True, seed=0).draw(budget).numpy(), [(budget + 1) // 2])


def _second_rounds(trials: Trials, space: SearchSpace, budget: int) -> list[np.ndarray]:
    """Return each fold's second round: points around its best of the first."""
    tried = _try(trials, space, _points(budget)[0])
    if not tried:
        raise trials.all_diverged()
    winners = np.stack([trial.scores for _, trial in tried]).argmax(0)
    return [np.clip(tried[winner][0] + _NEIGHBOURHOOD * (_points(budget)[1] - 0.5), 0, 1) for winner in winners]


def _try(trials: Trials, space: SearchSpace, points: np.ndarray) -> list[tuple[np.ndarray, Trial]]:
    return [(point, trial) for point in points for trial in trials.of(space.config_at(point.tolist()))]
