import numpy as np
import pandas as pd
import pytest
import torch

from recause.data.splits import user_folds
from recause.pipelines.planning import nodes
from recause.planning.belief import Belief, SimulatorConfig, session_priors
from recause.planning.domain import ITEMS
from recause.planning.environment import Environment
from recause.planning.play import SessionResults
from recause.planning.policies import policies
from recause.planning.ppo import PPOConfig
from recause.planning.results import planning_comparisons, planning_table
from recause.planning.training import Planners


def test_the_belief_is_a_gaussian_process_and_foresees_boredom(environment, user_models):
    [prior] = session_priors(environment.rules, user_models["causal"], SimulatorConfig())
    sessions = environment.start(torch.tensor([5]), "fixed_length")
    belief, choices, felt = Belief(prior, sessions), [3, 40, 3, 7, 90], []
    simulated = Environment(environment.rules, torch.ones(600, 300), prior.fatigue)
    for choice, reward in zip(choices, [2.0, 0.4, 1.2, 1.0, 0.3], strict=True):
        item = belief.candidates[:, choice]
        assert 1 / (1 + belief.overexposure[0, choice]) == pytest.approx(simulated.reward(sessions, item).item())
        felt.append(reward * (1 + belief.overexposure[0, choice]))
        sessions.record(item, torch.tensor([reward]))
        belief.catch_up()

    uncertainty, items, prior = prior.uncertainty, prior.candidates[5], prior.interest[5]
    loadings, noise = uncertainty.features[items] @ uncertainty.roots[5], 0.4 * uncertainty.noise[items]
    kernel = loadings @ loadings.T + noise.diag()
    gain = kernel[:, choices] @ torch.linalg.inv(kernel[choices][:, choices] + 0.02 * noise[choices].diag())
    torch.testing.assert_close(
        belief.interest[0], prior + gain @ (torch.stack(felt) - prior[choices]), atol=1e-3, rtol=0
    )
    torch.testing.assert_close(belief.variance[0], (kernel - gain @ kernel[choices]).diagonal(), atol=1e-4, rtol=0)


def test_cirs_beats_its_control_and_both_rules_where_users_tire(world, environment, user_models, tmp_path):
    results = []
    for name in ("oracle", "cirs", "avoid-adaptive", "avoid", "cirs-no-ci", "deepfm", "random"):
        policy = policies[name]
        model, plan = user_models.get(policy.user_model), SimulatorConfig() if policy.takes == "prior" else None
        if policy.takes == "planner":
            nodes.train(environment.rules, model, SimulatorConfig(), PPOConfig(), domain=ITEMS, seed=0).write(
                tmp_path / name
            )
            plan = Planners.read(tmp_path / name)
        results.append(
            ITEMS.play(environment.rules, world.truth, model, plan, policy=policies[name], seed=0, modes=["no_repeat"])
        )
    pairs = planning_comparisons(results)
    assert pairs.query("second == 'cirs'")["first"].tolist() == ["oracle"]
    assert (pairs.query("first == 'cirs'").ci_low > 0).all()


def test_the_planner_keeps_users_even_if_rewards_dwarf_the_gaps_in_its_estimate(world, environment, user_models):
    model = user_models["plain"]
    flat = model.model_copy(update={"interest": 0.4 + 0.001 * model.interest})
    planners = nodes.train(environment.rules, flat, SimulatorConfig(), PPOConfig(rounds=1), domain=ITEMS, seed=0)
    played = ITEMS.play(environment.rules, world.truth, flat, planners, policy=policies["cirs"], seed=0, modes=["free"])
    assert played.means().length["free"] > 29


@pytest.mark.parametrize("name", [name for name, policy in policies.all.items() if policy.takes != "planner"])
def test_no_policy_plays_a_blocked_pair(world, environment, user_models, name):
    model, policy = user_models["causal"], policies[name]
    rules = environment.rules.model_copy(update={"blocked": model.interest > model.interest.median(1, keepdim=True)[0]})
    plan = SimulatorConfig() if policy.takes == "prior" else None
    steps = ITEMS.play(rules, world.truth, model, plan, policy=policies[name], seed=0, modes=["free"]).steps
    assert not rules.blocked.numpy()[steps.user, steps.item].any()


def test_ucb_explores_at_every_step_and_epsilon_greedy_one_time_in_ten(environment, user_models):
    model, users = user_models["deepfm"], torch.zeros(2000, dtype=torch.long)
    generator = torch.Generator().manual_seed(0)
    greedy, ucb = (
        environment.play(policies[name].knowing(model, generator), users, "free").items
        for name in ("epsilon-greedy", "ucb")
    )
    assert (greedy[:, 0] != model.interest[0].argmax()).float().mean() == pytest.approx(0.1, abs=0.02)
    assert len(ucb[:, 0].unique()) > 20
    assert len(ucb[:, 1].unique()) > 20


def test_a_folds_own_rewards_never_pick_its_contender():
    fold = user_folds(100, np.random.default_rng(0))
    steady = pd.DataFrame({"user": range(100), "step": 0, "reward": 1.0})
    lucky = steady.assign(reward=np.where(fold == 0, 100.0, 0))
    played = SessionResults.of("", "", "", None, 0, {"free": {"steady": steady, "lucky": lucky}})
    assert played.choices["free"] == ["steady", "lucky", "lucky", "lucky", "lucky"]
    assert played.steps.reward.sum() == 20


def test_the_table_is_the_sessions_own_arithmetic(world, environment):
    played = ITEMS.play(environment.rules, world.truth, None, None, policy=policies["random"], seed=0, modes=["free"])
    steps, means = played.steps, planning_table([played]).set_index("metric")["mean"]
    dominant = environment.rules.dominant.numpy()
    assert 0.5 < dominant.mean() < 1
    assert means.drop("similarity").to_dict() == pytest.approx(
        {
            "reward": steps.reward.sum() / 600,
            "length": len(steps) / 600,
            "reward_per_step": steps.reward.mean(),
            "coverage": steps.item.nunique() / 300,
            "concentration": dominant[steps.item].mean(),
        }
    )
