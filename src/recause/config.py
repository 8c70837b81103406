"""The base class of every group of settings."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from recause.errors import RecauseError, suggest


def _as_list(value: Any) -> Any:
    parts = value.split("+") if isinstance(value, str) else value if isinstance(value, list) else [value]
    if not parts:
        raise ValueError("the list is empty.")
    return [part for index, part in enumerate(parts) if part not in parts[:index]]


# --params cannot take a comma, so a list with this annotation may also be one value, or several joined by +.
AS_LIST = BeforeValidator(_as_list)


class Config(BaseModel):
    """Immutable settings that reject unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, Mapping):
            for key in values:
                if key not in cls.model_fields:
                    raise ValueError(f"unknown setting '{key}'. {suggest(str(key), cls.model_fields)}")
        return values

    @classmethod
    def parse(cls, values: Mapping[str, Any], where: str = "") -> Self:
        """Validate a user's values, with one short line per mistake. `where` is their place in the conf."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            lines = []
            for problem in error.errors():
                place = ".".join(str(part) for part in (where, *problem["loc"]) if part != "")
                if problem["type"] == "value_error":
                    cause = problem["msg"].removeprefix("Value error, ")
                else:
                    cause = f"{problem['msg']}, not {problem['input']!r}."
                lines.append(f"{place}: {cause}" if place else cause[0].upper() + cause[1:])
            raise RecauseError("\n".join(lines)) from None
