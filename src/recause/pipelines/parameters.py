"""Everything that conf/ and --params can set, checked as a whole before any node runs."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from recause.config import Config
from recause.data.sources import sources
from recause.data.splits import Protocol
from recause.data.world import WorldConfig
from recause.evaluation.crossfit import SearchConfig
from recause.evaluation.space import SearchSpace
from recause.models import models
from recause.planning.environment import EnvironmentConfig
from recause.planning.policies import policies
from recause.planning.ppo import PPOConfig
from recause.planning.user_model import UserModelConfig

DEMO = "demo"

PipelineName = Literal["ingest", "recrec", "baselines", "evaluate", "user_model", "planning"]


def _as_list(value: Any) -> Any:
    """--params cannot take a comma, so a list may also be one value, or several joined by +."""
    parts = value.split("+") if isinstance(value, str) else value if isinstance(value, list) else [value]
    return [part for index, part in enumerate(parts) if part not in parts[:index]]


_LIST = (BeforeValidator(_as_list), Field(min_length=1))


class Parameters(Config):
    dataset: str = DEMO
    source: str | None = Field(None, coerce_numbers_to_str=True)
    pipelines: Annotated[list[PipelineName], *_LIST]
    world: WorldConfig = WorldConfig()
    protocol: Annotated[list[Protocol], *_LIST] = Field(["holdout"])
    seeds: int = Field(3, ge=1, le=100)
    models: Annotated[list[str], *_LIST]
    settings: dict[str, dict[str, Any]] = Field({}, description="By model: what to fix, or where to search")
    search: SearchConfig = SearchConfig()
    cutoffs: Annotated[list[Annotated[int, Field(ge=1)]], *_LIST] = Field([1, 3, 5, 10])
    user_model: UserModelConfig = UserModelConfig()
    environment: EnvironmentConfig = EnvironmentConfig()
    policies: Annotated[list[str], *_LIST]
    ppo: PPOConfig = PPOConfig()

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if self.dataset != DEMO:
            sources[self.dataset]
        elif self.source is not None:
            raise ValueError("the demo world is generated and reads no source. Add --env, as in --env coat.")
        for name in [*self.models, *self.settings]:
            SearchSpace(models[name], self.settings.get(name, {}), f"settings.{name}")
        for name in self.policies:
            policies[name]
        if self.search.cutoff not in self.cutoffs:
            raise ValueError(f"cutoffs must include {self.search.cutoff}, for {self.search.metric}.")
        return self

    def for_kedro(self) -> dict[str, Any]:
        """Plain values with every default filled in, so that nodes, kedro-viz and MLflow all see them."""
        return {**self.model_dump(), "settings": {name: self.settings.get(name, {}) for name in self.models}}

    def entry(self, *parts: str | int) -> str:
        """A catalog name, such as demo.mf.seed_0.fit for ("mf", 0, "fit")."""
        return ".".join([self.dataset, *(f"seed_{part}" if isinstance(part, int) else part for part in parts)])
