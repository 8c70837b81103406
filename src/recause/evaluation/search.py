"""Trying settings. Every model gets the same number of trials, at the same points of its own space."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from torch.quasirandom import SobolEngine

from recause.config import Config
from recause.errors import RecauseError
from recause.models.core.clicks import Clicks
from recause.models.core.model import DivergedError, Model, Range
from recause.models.core.scorers import Scorer

T = TypeVar("T")
Settings = dict[str, Any]

DEFAULT_TRIALS = 24
_STOPS = (0.125, 0.25, 0.5, 0.75, 1)  # shares of `epochs` at which a trial may stop
_MOST_SEARCHED = 32


def search_space(
    model: Model[Any], given: Mapping[str, Any], where: str = ""
) -> dict[str, Range | list[Any]]:
    """The model's space with the user's part laid over it: a value, a list of values, or {low, high}."""
    space = dict(model.space)
    for key, value in given.items():
        if isinstance(value, Mapping):
            space[key] = Range.parse(value, f"{where}.{key}".lstrip("."))
        else:
            space[key] = list(value) if isinstance(value, list | tuple) else [value]
    for key, options in space.items():
        if options == []:
            raise RecauseError(f"{where}.{key}: the list of values is empty.".lstrip("."))
        ends = [_pick(model, key, options, end) for end in (0, 1)] if isinstance(options, Range) else options
        for value in ends:
            model.config.parse({key: value}, where)
    return space


def draw_candidates(model: Model[Any], given: Mapping[str, Any], trials: int) -> list[Config]:
    """Up to `trials` distinct configs, spread evenly over the space by a Sobol sequence."""
    space = search_space(model, given)
    candidates = (
        model.config.parse(
            {key: _pick(model, key, space[key], at) for key, at in zip(space, point, strict=False)}
        )
        for point in SobolEngine(_MOST_SEARCHED, scramble=True, seed=0).draw(trials).tolist()
    )
    return list(dict.fromkeys(candidates))


def _pick(model: Model[Any], key: str, options: Range | list[Any], at: float) -> Any:
    if isinstance(options, list):
        return options[int(at * len(options))]
    value = options.low * (options.high / options.low) ** at
    field = model.config.model_fields.get(key)
    return round(value) if field and field.annotation is int else float(f"{value:.3g}")


def stops(epochs: int) -> set[int]:
    return {max(1, round(share * epochs)) for share in _STOPS}


def run_trials(
    model: Model[Any],
    clicks: Clicks,
    given: Mapping[str, Any],
    trials: int,
    seed: int,
    judge: Callable[[Scorer], T],
) -> Iterator[tuple[Settings, T]]:
    """Fit each candidate once, and judge it at each stop. Given `epochs` are not cut short.

    A candidate that diverges drops out. If all do, that is an error.
    """
    candidates = draw_candidates(model, given, trials)
    failures = 0
    for config in candidates:
        settings = config.model_dump()
        last = settings.get("epochs", 1)
        judged = {last} if "epochs" in given else stops(last)
        try:
            for epoch in model.train(clicks, config, seed):
                if epoch.number in judged:
                    stopped = {**settings, "epochs": epoch.number} if "epochs" in settings else settings
                    yield stopped, judge(epoch.scorer())
        except DivergedError:
            failures += 1
            if failures == len(candidates):
                raise
