import pytest

from recause.planning.environment import EnvironmentConfig
from recause.planning.overexposure import measure_repetition
from recause.planning.rules import make_rules, true_environment
from recause.planning.users.fitting import fit_user_model
from recause.planning.users.model import UserModelConfig


@pytest.fixture(scope="package")
def environment(world):
    return true_environment(make_rules(EnvironmentConfig(), world.log, world.truth, "demo"), world.truth)


@pytest.fixture(scope="package")
def repetition(world):
    return measure_repetition(world.log, 1800)


@pytest.fixture(scope="package")
def user_models(world, repetition):
    kinds = ("causal", "plain", "deepfm")
    return {kind: fit_user_model(world.log, UserModelConfig(), repetition, kind=kind, seed=0) for kind in kinds}
