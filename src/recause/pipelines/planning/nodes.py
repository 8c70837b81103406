"""The nodes for environments of items. `action_nodes` has the same three for continuous actions."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from recause.data.log import Log
from recause.data.truth import Truth
from recause.planning import rules as setup
from recause.planning.environment import EnvironmentConfig, Mode, Rules
from recause.planning.outlook import SimulatorConfig, outlooks
from recause.planning.planner import make_agents
from recause.planning.play import MODES, Played, play_all
from recause.planning.policies import policies
from recause.planning.ppo import PPOConfig
from recause.planning.results import planning_comparisons, planning_table
from recause.planning.training import Planners
from recause.planning.users.model import UserModel
from recause.reports.figures.planning import planning_figure


def make_rules(config: EnvironmentConfig, log: Log, truth: Truth, *, dataset: str) -> Rules:
    return setup.make_rules(config, log, truth, dataset)


def train(rules: Rules, model: UserModel, simulator: SimulatorConfig, config: PPOConfig, *, seed: int) -> Planners:
    return Planners.trained(make_agents(rules, model, simulator, config.network, seed), simulator, config, seed)


def play(
    rules: Rules,
    truth: Truth,
    model: UserModel | None = None,
    plan: Any = None,
    *,
    policy: str,
    seed: int,
    modes: Sequence[Mode] = MODES,
) -> Played:
    """`plan` is the trained planners, or the simulator's settings for a policy that takes an outlook."""
    world = setup.true_environment(rules, truth)
    contenders: Iterable[tuple[str, Any]] = [("", world if policies[policy].takes == "truth" else model)]
    if model and isinstance(plan, Planners):
        contenders = plan.restore(make_agents(rules, model, plan.simulator, plan.config.network))
    elif model and plan:
        contenders = [(str(own.variant), own) for own in outlooks(rules, model, SimulatorConfig.model_validate(plan))]
    return play_all(policies[policy], contenders, world, seed, modes)


def gather_seeds(*seeds: Played) -> Played:
    return Played.gathered(seeds)


def rank_policies(*results: Played) -> tuple[pd.DataFrame, pd.DataFrame, bytes]:
    table = planning_table(results)
    return table, planning_comparisons(results), planning_figure(table)
