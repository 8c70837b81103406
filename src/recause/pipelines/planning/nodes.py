"""The nodes for environments of items. `action_nodes` has `make_rules` and `play` for continuous actions."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import pandas as pd

from recause.data.log import Log
from recause.data.truth import Truth
from recause.planning import rules as setup
from recause.planning.environment import EnvironmentConfig, Mode, Rules
from recause.planning.outlook import SimulatorConfig, outlooks
from recause.planning.play import MODES, Played, play_all, total_reward
from recause.planning.policies.core import Policy
from recause.planning.ppo import PPOConfig
from recause.planning.results import planning_comparisons, planning_table
from recause.planning.simulator import make_agents
from recause.planning.taobao import planner as continuous
from recause.planning.taobao.environment import ActionRules
from recause.planning.training import CheckpointStore, Planners
from recause.planning.users.model import UserModel
from recause.reports.figures.planning import planning_figure
from recause.serving.planner import Planner


def make_rules(config: EnvironmentConfig, log: Log, truth: Truth, *, dataset: str) -> Rules:
    return setup.make_rules(config, log, truth, dataset)


def train(
    rules: Rules | ActionRules,
    model: Any,
    simulator: SimulatorConfig,
    config: PPOConfig,
    store: CheckpointStore | None = None,
    *,
    seed: int,
) -> Planners:
    make: Any = make_agents if isinstance(rules, Rules) else continuous.make_agents
    agents = make(rules, model, simulator, config.network, seed)
    return Planners.trained(agents, simulator, config, seed, store and store(rules, model, simulator, config, seed))


def play(
    rules: Rules,
    truth: Truth,
    model: UserModel | None = None,
    plan: Any = None,
    *,
    policy: Policy,
    seed: int,
    modes: Sequence[Mode] = MODES,
) -> Played:
    """`plan` is the trained planners, or the simulator's settings for a policy that takes an outlook."""
    world = setup.true_environment(rules, truth)
    contenders: Iterable[tuple[str, Any]] = [("", world if policy.takes == "truth" else model)]
    if model and isinstance(plan, Planners):
        contenders = plan.restore(make_agents(rules, model, plan.simulator, plan.config.network))
    elif model and plan:
        contenders = [(str(own.variant), own) for own in outlooks(rules, model, SimulatorConfig.model_validate(plan))]
    return play_all(policy, contenders, world, seed, modes)


def export_planner(
    log: Log, rules: Rules, truth: Truth, model: UserModel, planners: Planners, *, policy: Policy
) -> Planner:
    """The variant that earns most without repeats. The tables score that choice on users who had no part in it."""
    agents, world = (
        make_agents(rules, model, planners.simulator, planners.config.network),
        setup.true_environment(rules, truth),
    )
    best = 0
    if sum(map(len, planners.weights)) > 1:
        rewards = [total_reward(policy, agent, world, "no_repeat", 0) for _, agent in planners.restore(agents)]
        best = rewards.index(max(rewards))
    _, agent = next(islice(planners.restore(agents), best, None))
    return Planner.of(log, model, agent)


def gather_seeds(*seeds: Played) -> Played:
    return Played.gathered(seeds)


def rank_policies(*results: Played) -> tuple[pd.DataFrame, pd.DataFrame, bytes]:
    table = planning_table(results)
    return table, planning_comparisons(results), planning_figure(table)
