"""Planning where no true rewards are known."""

import numpy as np
import pytest
import torch

from recause.data.log import Log, log_rows, vocabulary
from recause.errors import UnsuitedError
from recause.pipelines.planning import nodes
from recause.pipelines.user_model.nodes import measure_user_log_repetition
from recause.planning.belief import SimulatorConfig
from recause.planning.domain import ITEMS
from recause.planning.environment import EnvironmentConfig
from recause.planning.policies import policies
from recause.planning.ppo import PPOConfig
from recause.planning.results import planning_table
from recause.planning.rules import logged_pairs, simulate_truth
from recause.planning.users import user_log
from recause.planning.users.fitting import fit_user_model
from recause.planning.users.model import UserModelConfig


def fit(log, **settings):
    repetition = measure_user_log_repetition(log, 1800)
    return fit_user_model(log, UserModelConfig(**settings), repetition, kind="causal", seed=0, sampled=True)


def test_clicks_alone_give_a_planner_for_every_user_from_a_sample(world, monkeypatch):
    monkeypatch.setattr(user_log, "_MOST_PLAYERS", 100)
    log = world.log.with_rows(world.log.rows.query("click").assign(reward=np.float32(1)))
    model = fit(log, epochs=8)
    truth = simulate_truth(model, SimulatorConfig())
    rules = ITEMS.make_spec(EnvironmentConfig(horizon=8), log, truth, "log")
    planners = nodes.train(rules, model, SimulatorConfig(), PPOConfig(rounds=2), domain=ITEMS, seed=0)
    assert (truth.reward.shape, set(truth.reward.flat), model.only_clicks) == ((100, 300), {0, 1}, True)

    table = planning_table([ITEMS.play(rules, truth, model, planners, policy=policies["cirs"], seed=0)])
    assert (set(table.environment), set(table.protocol)) == ({"log-simulated"}, {"simulated"})

    planner = nodes.export_planner(log, rules, truth, model, planners, policy=policies["cirs"])
    users = np.setdiff1d(np.arange(600), model.playable[0])
    first = planner.next_items([f"u{user}" for user in users], [[]] * 500, [[]] * 500)
    items = np.array([int(item[1:]) for item in first])
    assert not np.isin(300 * users + items, log.pair_keys()).any()
    assert world.truth.preference[users, items].mean() > 2 * world.truth.preference.mean()


def test_clicks_alone_show_boredom_only_where_users_avoid_what_they_just_saw():
    rng, user, step = np.random.default_rng(0), np.repeat(np.arange(300), 20), np.tile(np.arange(20), 300)
    items = vocabulary(range(400), [[str(item % 4)] for item in range(400)])

    def sensitivity(tag):
        rows = log_rows(user, 4 * rng.integers(100, size=6000) + tag % 4, True, 1, 30.0 * step)
        return fit(Log(rows=rows, users=vocabulary(range(300)), items=items), epochs=8).fatigue.sensitivity.mean()

    assert sensitivity(user + step) > 5 * sensitivity(rng.integers(4, size=6000))


def test_a_user_outside_the_sample_is_estimated_as_one_inside(user_models):
    model, users = user_models["causal"], torch.tensor([417, 3])
    alone = model.about(users)
    torch.testing.assert_close(alone.interest, model.interest[users])
    torch.testing.assert_close(alone.uncertainty.roots, model.uncertainty.roots[users])


def test_a_user_who_has_had_nearly_everything_may_have_it_again():
    rows = log_rows([0, 0, 0, 1, 1], [0, 1, 2, 0, 1], [True] * 4 + [False], 1)
    log = Log(rows=rows, users=vocabulary(range(2)), items=vocabulary(range(4)))
    assert logged_pairs(log, 2, only_clicks=True).mask(torch.arange(2)).nonzero().tolist() == [[1, 0]]


@pytest.mark.parametrize(
    ("time", "tags", "reward", "cause"),
    [
        (np.nan, [["a"]], 1, "needs timestamps, which"),
        (0, [[]], 1, "needs item tags, which"),
        (np.nan, [[]], 1, "needs timestamps and item tags"),
        (0, [["a"]], -1, "rewards from 0 up"),
        (0, [["a"]] * 50_001, 1, "at most 50,000 items, and this log has 50,001"),
        (0, [[str(tag)] for tag in range(1001)], 1, "at most 1,000 distinct item tags"),
        (0, [list(map(str, range(51)))], 1, "at most 50 tags on one item"),
    ],
)
def test_an_unsuited_log_is_told_what_it_lacks(time, tags, reward, cause):
    log = Log(
        rows=log_rows([0], [0], True, reward, time), users=vocabulary([0]), items=vocabulary(range(len(tags)), tags)
    )
    with pytest.raises(UnsuitedError, match=cause):
        measure_user_log_repetition(log, 1800)
