"""Several environments in one command, as in --env coat+yahoo."""

from collections.abc import Mapping
from typing import Any, cast

from omegaconf import OmegaConf

from recause.errors import RecauseError


def environments(env: str | None) -> list[str]:
    """Split an --env value such as coat+yahoo into distinct names. The default environment gives an empty list."""
    return list(dict.fromkeys(filter(None, (env or "").split("+"))))


def parameters_of_each(names: list[str], given: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Split the --params values in `given` among the environments.

    A key under an environment's name, such as coat.source, is for that one alone. The rest are shared.
    """
    from recause.pipelines.parameters import Parameters  # loads torch

    specific = {name: given[name] for name in names if name in given and name not in Parameters.model_fields}
    if bare := [name for name, values in specific.items() if not isinstance(values, Mapping)]:
        raise RecauseError(
            f"--params sets {bare[0]}, which is an environment. Name a parameter, as in {bare[0]}.seeds=5."
        )
    shared = {key: value for key, value in given.items() if key not in specific}
    merged = {name: OmegaConf.to_container(OmegaConf.merge(shared, specific.get(name, {}))) for name in names}
    return cast(dict[str, dict[str, Any]], merged)
