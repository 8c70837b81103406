from itertools import islice
from typing import Any

import pandas as pd

from recause.data.log import Log
from recause.data.truth import Truth
from recause.planning.belief import SimulatorConfig
from recause.planning.domain import Domain
from recause.planning.environment import EnvironmentConfig, EnvironmentSpec
from recause.planning.play import SessionResults, total_reward
from recause.planning.policies.core import Policy
from recause.planning.ppo import PPOConfig
from recause.planning.results import planning_comparisons, planning_table
from recause.planning.rules import true_environment
from recause.planning.simulator import make_agents
from recause.planning.training import CheckpointStore, Planners
from recause.planning.users.model import UserModel
from recause.reports.figures.planning import planning_figure
from recause.serving.planner import Planner


def make_rules(config: EnvironmentConfig, log: Any, truth: Any, *, dataset: str, domain: Domain) -> Any:
    """Build the specification of the environment that the policies play in."""
    return domain.make_spec(config, log, truth, dataset)


def train(
    rules: Any,
    model: Any,
    simulator: SimulatorConfig,
    config: PPOConfig,
    store: CheckpointStore | None = None,
    *,
    domain: Domain,
    seed: int,
) -> Planners:
    """Train one seed's planners in the simulator, resuming from a checkpoint in `store` if there is one."""
    agents = domain.make_agents(rules, model, simulator, config.network, seed)
    return Planners.trained(agents, simulator, config, seed, store and store(rules, model, simulator, config, seed))


def play(
    rules: Any, truth: Any, model: Any = None, plan: Any = None, *, domain: Domain, policy: Policy, seed: int
) -> SessionResults:
    """Play one policy's sessions with one seed, given the user model and plan that it needs."""
    return domain.play(rules, truth, model, plan, policy, seed)


def export_planner(
    log: Log, rules: EnvironmentSpec, truth: Truth, model: UserModel, planners: Planners, *, policy: Policy
) -> Planner:
    """Export the trained variant that earns the most reward without repeats.

    The tables score that choice on users who had no part in it.
    """
    agents, world = (
        make_agents(rules, model, planners.simulator, planners.config.network),
        true_environment(rules, truth),
    )
    best = 0
    if sum(map(len, planners.weights)) > 1:
        rewards = [total_reward(policy, agent, world, "no_repeat", 0) for _, agent in planners.restore(agents)]
        best = rewards.index(max(rewards))
    _, agent = next(islice(planners.restore(agents), best, None))
    return Planner.of(log, model, agent)


def gather_seeds(*seeds: SessionResults) -> SessionResults:
    return SessionResults.gathered(seeds)


def rank_policies(*results: SessionResults) -> tuple[pd.DataFrame, pd.DataFrame, bytes]:
    """Return the table of the policies' results, their paired comparisons and the figure."""
    table = planning_table(results)
    return table, planning_comparisons(results), planning_figure(table)
