import pytest

from recause.planning.environment import EnvironmentConfig, make_rules, true_environment
from recause.planning.user_model import UserModelConfig, fit_user_model


@pytest.fixture(scope="package")
def environment(world):
    return true_environment(make_rules(EnvironmentConfig(), world.log, world.truth), world.truth)


@pytest.fixture(scope="package")
def user_models(world):
    return {kind: fit_user_model(world.log, UserModelConfig(), kind == "causal", 0) for kind in ("causal", "plain")}
