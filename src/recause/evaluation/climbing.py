"""The short search that `fit` makes: from a good start, one setting at a time, for as long as a step helps."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import pandas as pd

from recause.errors import RecauseError
from recause.evaluation.search import Judge, Settings
from recause.evaluation.space import SearchSpace
from recause.models.core.clicks import Clicks
from recause.models.core.model import DivergedError, Ladder, Model
from recause.models.core.scorers import Scorer

MOST_TRIALS = 16


class Climbed(NamedTuple):
    settings: Settings
    scorer: Scorer
    trials: pd.DataFrame  # what was varied, and its score


def ladders(model: Model[Any], clicks: Clicks, given: Mapping[str, Any]) -> dict[str, Ladder]:
    """The model's own, for this data, or else from its ranges. What the user gives replaces them."""
    space, own = SearchSpace(model, given), model.ladders(clicks) if model.ladders else None
    return {**(own or {}), **{key: space.ladder(key) for key in (space.options if own is None else given)}}


def climb(
    model: Model[Any],
    tasks: Sequence[tuple[Clicks, Judge]],
    given: Mapping[str, Any],
    seed: int,
    budget: int = MOST_TRIALS,
) -> Climbed:
    """A setting's score is its mean over `tasks`, each some clicks to fit and a judge. The scorer is the first's."""
    steps = ladders(model, tasks[0][0], given)
    place = {key: ladder.rungs.index(ladder.start) for key, ladder in steps.items()}
    scores: dict[tuple[int, ...], float] = {}
    best: tuple[Settings, Scorer] | None = None

    def improves(candidate: dict[str, int]) -> bool:
        nonlocal best
        point = tuple(candidate.values())
        if point in scores or len(scores) >= budget:
            return False
        config = model.config.parse({key: steps[key].rungs[rung] for key, rung in candidate.items()})
        to_beat, scores[point] = max(scores.values(), default=-float("inf")), -float("inf")
        try:
            scorers = [model.fit(clicks, config, seed) for clicks, _ in tasks]
        except DivergedError:
            return False
        scores[point] = fmean(judge(scorer)[0] for scorer, (_, judge) in zip(scorers, tasks, strict=True))
        if scores[point] > to_beat:
            best = config.model_dump(), scorers[0]
            place.update(candidate)
        return scores[point] > to_beat

    def move(key: str, stride: int) -> bool:
        rung = min(max(place[key] + stride, 0), len(steps[key].rungs) - 1)
        return improves(place | {key: rung})

    improves(place)
    for refining in (False, True):
        for key, ladder in steps.items():
            stride = 1 if refining else ladder.stride
            if refining and ladder.stride == 1:
                continue
            for direction in (-1, 1):
                if move(key, direction * stride):
                    while move(key, direction * stride):
                        pass
                    break
    if best is None:
        raise RecauseError(f"Every trial of {model.name} diverged. Lower learning_rate.")
    tried = [
        {key: own.rungs[rung] for (key, own), rung in zip(steps.items(), point, strict=True) if len(own.rungs) > 1}
        for point in scores
    ]
    return Climbed(*best, pd.DataFrame(tried, index=range(len(tried))).assign(score=scores.values()))
