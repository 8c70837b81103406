import pytest

from recause.pipelines.planning import nodes
from recause.planning.environment import EnvironmentConfig
from recause.planning.outlook import SimulatorConfig
from recause.planning.overexposure import measure_repetition
from recause.planning.ppo import PPOConfig
from recause.planning.users.fitting import fit_user_model
from recause.planning.users.model import UserModelConfig


@pytest.fixture(scope="package")
def planned(world):
    """A planner, and the sessions that evaluation played with it. Logged pairs are masked."""
    log, truth = world.log, world.truth.model_copy(update={"logged_pairs_are_masked": True})
    config = UserModelConfig(epochs=3, regression_share=0.3)
    model = fit_user_model(log, config, measure_repetition(log, 1800), kind="causal", seed=0)
    rules = nodes.make_rules(EnvironmentConfig(horizon=12), log, truth, dataset="demo")
    planners = nodes.train(rules, model, SimulatorConfig(strength=[30, 1]), PPOConfig(rounds=4), seed=0)
    played = nodes.play(rules, truth, model, planners, policy="cirs", seed=0, modes=["no_repeat", "free"])
    return nodes.export_planner(log, rules, truth, model, planners), played
