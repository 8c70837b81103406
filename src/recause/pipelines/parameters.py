"""Everything that conf/ and --params can set, checked as a whole before any node runs."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from recause.config import AS_LIST, Config
from recause.data.semi_synthetic import SemiSyntheticConfig
from recause.data.sources import sources
from recause.data.sources.core import RatingsSource, TimedSource, TimedWorldSource, UserLogSource
from recause.data.splits import Protocol
from recause.data.timed_world import TimedWorldConfig
from recause.data.world import WorldConfig
from recause.discovery import Registry
from recause.pipelines.execution import ExecutionConfig
from recause.planning.belief import SimulatorConfig
from recause.planning.domain import ACTIONS, DOMAINS, ITEMS, Domain
from recause.planning.environment import EnvironmentConfig
from recause.planning.policies import policies
from recause.planning.policies.core import Policy
from recause.planning.ppo import PPOConfig
from recause.planning.users.model import UserModelConfig
from recause.search.space import SearchSpace
from recause.search.task import SearchConfig, cutoff_of
from recause.search.tpe import TuneConfig
from recause.training.fit import AUTO, model_named

DEMO = "demo"

PipelineName = Literal["ingest", "recrec", "baselines", "evaluate", "user_model", "planning"]
Study = Literal[
    "bias_strength",
    "cutoff",
    "exposure",
    "ablation",
    "dimension",
    "popularity_weight",
    "satisfaction",
    "fatigue",
    "exit_rule",
    "decay",
]


def _policies(domain: Domain) -> Registry[Policy]:
    return Registry(
        "policy" if domain.has_items else "policy for continuous actions", domain.policy_package, "POLICIES"
    )


class StudiesConfig(Config):
    """The `studies` parameters: which studies run, and the levels that each one tries."""

    run: Annotated[list[Study], AS_LIST] = Field(list(get_args(Study)))
    models: Annotated[list[str], AS_LIST] | None = Field(None, description="Limits them to these of `models`")
    bias_strength: Annotated[list[PositiveFloat], AS_LIST] = Field([0.5, 1.0, 1.5])
    dimension: Annotated[list[PositiveInt], AS_LIST] = Field([4, 8, 16, 64, 128, 200])
    popularity_weight: Annotated[list[NonNegativeFloat], AS_LIST] = Field([0.0, 0.5, 1.0, 2.0, 5.0, 10.0, 50.0])
    policies: Annotated[list[str], AS_LIST] = Field(
        ["cirs", "cirs-no-ci", "avoid", "deepfm", "mlp", "random"], description="For exit_rule, if `policies` has them"
    )
    exit_rule: Annotated[list[PositiveInt], AS_LIST] = Field([1, 2, 3, 4, 5], description="Windows; taobao's distances")
    decay_steps: Annotated[list[Annotated[float, Field(ge=0.5, le=32)]], AS_LIST] = Field([0.5, 2.0, 8.0, 32.0])
    planning_seeds: int = Field(2, ge=1, description="For exit_rule and decay, which train many planners")


class Parameters(Config):
    """All of a run's parameters, validated together."""

    dataset: str = DEMO
    source: str | None = Field(None, coerce_numbers_to_str=True)
    item_features: str | None = Field(None, description="A file. This and the next two go with a user's own log")
    user_features: str | None = None
    random_rows: str | None = None
    reading: dict[str, Any] = Field({}, description="The settings of the data set's reader")
    pipelines: Annotated[list[PipelineName], AS_LIST]
    world: WorldConfig = WorldConfig()
    timed_world: TimedWorldConfig = TimedWorldConfig()
    semi_synthetic: SemiSyntheticConfig = SemiSyntheticConfig()
    protocol: Annotated[list[Protocol], AS_LIST] = Field(["holdout"])
    seeds: int = Field(3, ge=1, le=100)
    models: Annotated[list[str], AS_LIST]
    settings: dict[str, dict[str, Any]] = Field({}, description="By model: what to fix, or where to search")
    search: SearchConfig = SearchConfig()
    tune: TuneConfig = TuneConfig()
    cutoffs: Annotated[list[PositiveInt], AS_LIST] = Field([1, 3, 5, 10])
    studies: StudiesConfig = StudiesConfig()
    user_model: UserModelConfig = UserModelConfig()
    environment: EnvironmentConfig = EnvironmentConfig()
    policies: Annotated[list[str], AS_LIST]
    simulator: SimulatorConfig = SimulatorConfig()
    ppo: PPOConfig = PPOConfig()
    execution: ExecutionConfig = ExecutionConfig()
    shown_users_seed: int = Field(0, ge=0, description="Picks the users whose sessions the report shows")

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._reader_settings()
        if self.dataset == DEMO and (self.source is not None or self.reading):
            raise ValueError("the demo world is generated and reads no source. Add --env, as in --env coat.")
        if not self.is_user_log and (self.user_files or "logged" in self.protocol):
            raise ValueError(f"{[*self.user_files, 'the protocol logged'][0]} is for a log of your own. Add --env log.")
        if self.is_user_log and not self.search.metric.startswith(("ndcg", "recall")):
            raise ValueError("search.metric must be NDCG or recall, which can be weighted by propensity.")
        self._check_future()
        if "logged" in self.protocol and len(self.protocol) > 1:
            raise ValueError("the protocol logged trains on fewer rows than the rest, so it needs a separate run.")
        if any((protocol == "semi_synthetic") != self.is_semi_synthetic for protocol in self.protocol):
            fitting = "semi_synthetic" if self.is_semi_synthetic else "holdout or paper"
            raise ValueError(f"the protocol of {self.dataset} must be {fitting}.")
        if self.settings.get(AUTO.name):
            raise ValueError(f"settings.{AUTO.name}: that model has fixed defaults, and takes no settings.")
        for name in [*self.models, *self.settings, *(self.studies.models or [])]:
            SearchSpace(model_named(name), self.settings.get(name, {}), f"settings.{name}")
        self.chosen_policies()
        for name in set(self.studies.policies) - _policies(ACTIONS).all.keys():
            policies[name]
        if cutoff_of(self.search.metric) not in self.cutoffs:
            raise ValueError(f"cutoffs must include that of {self.search.metric}.")
        return self

    def _check_future(self) -> None:
        source = None if self.dataset == DEMO else sources[self.dataset]
        if isinstance(source, TimedWorldSource) and self.source is not None:
            raise ValueError("the timed world is generated and reads no source.")
        if self.is_timed and self.protocol != ["future"]:
            raise ValueError(f"the protocol of {self.dataset} must be future.")
        if "future" not in self.protocol:
            return
        if not (self.is_timed or self.is_user_log):
            raise ValueError("the protocol future is for a log with times, as in --env log or --env timed.")
        if len(self.protocol) > 1:
            raise ValueError("the protocol future trains on other rows than the rest, so it needs a run of its own.")
        if not self.search.metric.startswith(("ndcg", "recall")):
            raise ValueError("search.metric must be NDCG or recall under the protocol future.")

    @property
    def searched_models(self) -> list[str]:
        """The models that take a search, which are all but the two-stage one."""
        return [name for name in self.models if name != AUTO.name]

    @property
    def is_timed(self) -> bool:
        """Whether the data set is one of those that only `future` can test."""
        return self.dataset != DEMO and isinstance(sources[self.dataset], TimedSource | TimedWorldSource)

    @property
    def is_user_log(self) -> bool:
        return self.dataset != DEMO and isinstance(sources[self.dataset], UserLogSource)

    @property
    def user_files(self) -> list[str]:
        """The names of the parameters that give extra files for a user's log, if they are set."""
        return [name for name in ("item_features", "user_features", "random_rows") if getattr(self, name)]

    @property
    def is_semi_synthetic(self) -> bool:
        return self.dataset != DEMO and isinstance(sources[self.dataset], RatingsSource)

    @property
    def is_generated(self) -> bool:
        """Whether the true preference and exposure are known."""
        return self.dataset == DEMO or self.is_semi_synthetic

    @property
    def domain(self) -> Domain:
        """Whether policies choose items or continuous actions, with the functions that suit that."""
        return ITEMS if self.dataset == DEMO else DOMAINS[sources[self.dataset].domain]

    def chosen_policies(self) -> list[Policy]:
        known = _policies(self.domain)
        return [known[name] for name in self.policies]

    def _reader_settings(self) -> dict[str, Any]:
        return {} if self.dataset == DEMO else sources[self.dataset].config.parse(self.reading, "reading").model_dump()

    def for_kedro(self) -> dict[str, Any]:
        """Return plain values with every default filled in, so that nodes, kedro-viz and MLflow all see them."""
        settings = {name: self.settings.get(name, {}) for name in self.models}
        return {**self.model_dump(), "settings": settings, "reading": self._reader_settings()}

    def entry(self, *parts: str | int) -> str:
        """Build a catalog name, such as demo.mf.seed_0.fit from ("mf", 0, "fit")."""
        return ".".join([self.dataset, *(f"seed_{part}" if isinstance(part, int) else part for part in parts)])
