"""The values among which a model's settings are searched."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from recause.config import Config
from recause.errors import RecauseError
from recause.models.core.model import Model, Range

_STOPS = (0.125, 0.25, 0.5, 0.75, 1)  # shares of `epochs` at which a trial may stop
_PLUS = re.compile(r"(?<![\d.][eE])\+")  # as in 8+16, but not in 1e+3


@dataclass(frozen=True)
class SearchAxis:
    """One hyperparameter's ordered values. Coordinate search moves from `start` by `stride` values, and then by one."""

    values: list[Any]
    start: Any
    stride: int = 1

    @classmethod
    def fixed(cls, value: Any) -> Self:
        return cls([value], value)


class SearchSpace:
    """A model's search space, with the user's overrides: each a value, a list (or "a+b"), or {low, high}."""

    def __init__(self, model: Model[Any], given: Mapping[str, Any], where: str = "") -> None:
        self.model = model
        self.may_stop_early = "epochs" in model.config.model_fields and "epochs" not in given
        self.options = dict(model.space)
        for key, value in given.items():
            place = f"{where}.{key}".lstrip(".")
            if isinstance(value, Mapping):
                self.options[key] = Range.parse(value, place)
                values = [self._pick(key, 0), self._pick(key, 1)]
            elif isinstance(value, str) and _PLUS.search(value):
                configs = (model.config.parse({key: part}, where) for part in _PLUS.split(value))
                self.options[key] = values = [getattr(config, key) for config in configs]
            else:
                self.options[key] = values = list(value) if isinstance(value, list | tuple) else [value]
            if not values:
                raise RecauseError(f"{place}: the list of values is empty.")
            for option in values:
                model.config.parse({key: option}, where)

    def axis(self, key: str) -> SearchAxis:
        """Return a hyperparameter's values, starting from the middle one. A range gives seven."""
        options = self.options[key]
        values = options if isinstance(options, list) else [self._pick(key, step / 6) for step in range(7)]
        return SearchAxis(values, values[(len(values) - 1) // 2])

    def config_at(self, point: Sequence[float]) -> Config:
        """Return the config at `point`, which has a coordinate from 0 to 1 for each of `options`, and may have more."""
        values = {key: self._pick(key, at) for key, at in zip(self.options, point, strict=False)}
        return self.model.config.parse(values)

    def _pick(self, key: str, at: float) -> Any:
        options = self.options[key]
        if isinstance(options, list):
            return options[min(int(at * len(options)), len(options) - 1)]
        value = options.low * (options.high / options.low) ** at
        field = self.model.config.model_fields.get(key)
        return round(value) if field and field.annotation is int else float(f"{value:.3g}")


def stops(epochs: int) -> set[int]:
    """Return the epochs at which a fit of that many is scored for early stopping."""
    return {max(1, round(share * epochs)) for share in _STOPS}
