import pandas as pd
import pytest

import recause
from recause.evaluation.metrics import ranking_metrics
from recause.pipelines.planning import nodes
from recause.planning.belief import SimulatorConfig
from recause.planning.domain import ITEMS
from recause.planning.environment import EnvironmentConfig
from recause.planning.overexposure import measure_repetition
from recause.planning.policies import policies
from recause.planning.ppo import PPOConfig
from recause.planning.users.fitting import fit_user_model
from recause.planning.users.model import UserModelConfig


@pytest.fixture(scope="package")
def planned(world):
    """A planner, and the sessions that evaluation played with it. Logged pairs are masked."""
    log, truth = world.log, world.truth.model_copy(update={"logged_pairs_are_masked": True})
    config = UserModelConfig(epochs=3, regression_share=0.3)
    model = fit_user_model(log, config, measure_repetition(log, 1800), kind="causal", seed=0)
    rules = ITEMS.make_spec(EnvironmentConfig(horizon=12), log, truth, "demo")
    planners = nodes.train(rules, model, SimulatorConfig(strength=[30, 1]), PPOConfig(rounds=4), domain=ITEMS, seed=0)
    played = ITEMS.play(rules, truth, model, planners, policy=policies["cirs"], seed=0, modes=["no_repeat", "free"])
    return nodes.export_planner(log, rules, truth, model, planners, policy=policies["cirs"]), played


@pytest.fixture(scope="session")
def with_ids(world):
    users, items = world.log.users.id.to_numpy(), world.log.items.id.to_numpy()
    return lambda rows: pd.DataFrame(
        {"who": users[rows.user], "what": items[rows.item], "click": rows.click.to_numpy()}
    )


@pytest.fixture(scope="session")
def shown(world, with_ids):
    return with_ids(world.log.rows)


@pytest.fixture(scope="session")
def clicked(shown):
    return shown.loc[shown.click, ["who", "what"]]


@pytest.fixture(scope="session")
def from_clicks(clicked):
    return recause.fit(clicked, user="who", item="what")


@pytest.fixture(scope="session")
def from_impressions(shown):
    return recause.fit(shown, user="who", item="what", label="click")


@pytest.fixture(scope="session")
def unbiased_ndcg(held_out, with_ids, clicked):
    """Of a model, on the randomly exposed rows of the users and items that have a click."""
    rows = with_ids(held_out.rows["holdout"])
    rows = rows[rows.who.isin(clicked.who) & rows.what.isin(clicked.what)]

    def measure(score):
        return ranking_metrics(pd.factorize(rows.who)[0], rows.click.to_numpy(), score(rows), [5])[1][
            "ndcg_at_5"
        ].mean()

    return measure
