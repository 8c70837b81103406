"""Coordinate search, which `fit` uses: change one hyperparameter at a time, and keep each change that helps."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from recause.models.core.model import Model
from recause.models.core.scorers import Scorer
from recause.search.space import SearchAxis, SearchSpace
from recause.search.trials import Settings, Trials

MOST_TRIALS = 16

Axes = Mapping[str, SearchAxis]


class SearchResult(NamedTuple):
    settings: Settings
    scorer: Scorer  # fitted with those settings on the first validation's clicks
    trials: pd.DataFrame  # what was varied, and its score


def search_axes(model: Model[Any], given: Mapping[str, Any], preset: Axes | None = None) -> Axes:
    """Return the axes of `preset`, or else of the model's space. What the user has `given` replaces them."""
    space = SearchSpace(model, given)
    return {**(preset or {}), **{key: space.axis(key) for key in (space.options if preset is None else given)}}


def coordinate_search(trials: Trials, axes: Axes, budget: int = MOST_TRIALS) -> SearchResult:
    """Search along each axis in turn, first in strides and then in single steps, for at most `budget` trials."""
    place = {key: axis.values.index(axis.start) for key, axis in axes.items()}
    scores: dict[tuple[int, ...], float] = {}
    best: tuple[Settings, Scorer] | None = None

    def improves(candidate: dict[str, int]) -> bool:
        nonlocal best
        point, to_beat = tuple(candidate.values()), max(scores.values(), default=-float("inf"))
        if point in scores or len(scores) >= budget:
            return False
        config = trials.model.config.parse({key: axes[key].values[index] for key, index in candidate.items()})
        scores[point] = next((trial.scores[0] for trial in trials.of(config)), -float("inf"))
        if scores[point] > to_beat and trials.latest_fit:
            best = config.model_dump(), trials.latest_fit
            place.update(candidate)
        return scores[point] > to_beat

    def move(key: str, stride: int) -> bool:
        return improves(place | {key: min(max(place[key] + stride, 0), len(axes[key].values) - 1)})

    improves(place)
    strides = [(key, axis.stride) for key, axis in axes.items()]
    for key, stride in [*strides, *((key, 1) for key, stride in strides if stride > 1)]:
        for step in (-stride, stride):
            if move(key, step):
                while move(key, step):
                    pass
                break
    if best is None:
        raise trials.all_diverged()
    tried = [
        {
            key: axis.values[index]
            for (key, axis), index in zip(axes.items(), point, strict=True)
            if len(axis.values) > 1
        }
        for point in scores
    ]
    return SearchResult(*best, pd.DataFrame(tried, index=range(len(tried))).assign(score=scores.values()))
