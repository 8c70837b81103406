import pandas as pd

from recause.data.truth import Truth
from recause.planning.environment import Environment, Rules, true_environment
from recause.planning.planner import Planner
from recause.planning.play import Played, play_all
from recause.planning.policies import policies
from recause.planning.ppo import PPOConfig, train_planner
from recause.planning.results import planning_comparisons, planning_table
from recause.planning.user_model import UserModel
from recause.reports.figures.planning import planning_figure


def train(rules: Rules, model: UserModel, config: PPOConfig, *, seed: int) -> Planner:
    return train_planner(Environment(rules, model.interest, model.fatigue), config, seed)


def play(rules: Rules, truth: Truth, knowledge: Planner | UserModel | None = None, *, policy: str, seed: int) -> Played:
    world = true_environment(rules, truth)
    return play_all(policies[policy], world if policies[policy].knows == "truth" else knowledge, world, seed)


def gather_seeds(*seeds: Played) -> Played:
    return seeds[0].model_copy(update={"steps": pd.concat([own.steps for own in seeds], ignore_index=True)})


def rank_policies(*results: Played, environment: str) -> tuple[pd.DataFrame, pd.DataFrame, bytes]:
    table = planning_table(environment, results)
    return table, planning_comparisons(environment, results), planning_figure(table)
