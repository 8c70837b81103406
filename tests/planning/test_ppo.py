import pytest
import torch
from torch import nn

from recause.planning.environment import Environment
from recause.planning.planner import Planner
from recause.planning.play import play_all
from recause.planning.policies import policies
from recause.planning.ppo import PPOConfig, estimate_advantages, roll_out, train_planner
from recause.planning.tracker import StateTracker


def simulator(environment, model):
    return Environment(environment.rules, model.interest, model.fatigue)


def test_the_tracker_is_torchs_causal_encoder():
    tracker = StateTracker(3, 16, 1, 6)
    ours, theirs = tracker.layers[0], nn.TransformerEncoderLayer(16, 4, 64, dropout=0, batch_first=True)
    theirs.self_attn.in_proj_weight, theirs.self_attn.in_proj_bias = ours.project.weight, ours.project.bias
    theirs.self_attn.out_proj, theirs.linear1, theirs.linear2 = ours.merge, ours.feed[0], ours.feed[2]
    tokens = torch.randn(2, 6, 16)
    expected = theirs(4 * tokens + tracker.positions, nn.Transformer.generate_square_subsequent_mask(6))
    torch.testing.assert_close(tracker(tokens), expected)


@pytest.mark.parametrize("head", ["candidates", "softmax"])
def test_one_causal_pass_repeats_the_stepwise_rollout(environment, user_models, head):
    simulated = simulator(environment, user_models["causal"])
    network = train_planner(simulated, PPOConfig(rounds=2, sessions=16, network={"head": head}), 0).network(
        simulated.rules
    )
    rollout = roll_out(network, simulated, 8, torch.Generator().manual_seed(0))
    own, live = rollout.sessions, rollout.live
    logits, values = network.replay(
        own.users, own.no_repeat, own.items[:, : own.step], own.rewards[:, : own.step], rollout.seen
    )
    taken = logits.log_softmax(2).gather(2, rollout.actions[..., None])[..., 0]
    torch.testing.assert_close(taken[live], rollout.log_probabilities[live], atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(values[live], rollout.values[live], atol=1e-4, rtol=1e-4)
    assert torch.autograd.grad(taken[live].sum(), network.tracker.gate.weight)[0].abs().sum() > 0


def test_the_planner_foresees_the_simulators_rewards(environment, user_models):
    simulated = simulator(environment, user_models["causal"])
    network = train_planner(simulated, PPOConfig(rounds=1, sessions=4), 0).network(simulated.rules)
    rollout = roll_out(network, simulated, 8, torch.Generator().manual_seed(0))
    feature = rollout.seen.features[:, :, 1].gather(2, rollout.actions[..., None])[..., 0]
    foreseen = feature * network.interest_scale + network.outlook.interest[rollout.sessions.users, :1]
    torch.testing.assert_close(
        foreseen[rollout.live], rollout.sessions.rewards[:, : rollout.sessions.step][rollout.live]
    )


def test_advantages_match_the_recursion():
    config, live = PPOConfig(), torch.arange(6) < torch.tensor([[6], [3]])
    rewards, values = torch.rand(2, 6) * live, torch.rand(2, 6)
    advantages = estimate_advantages(rewards, values, live, config)
    for row, length in enumerate([6, 3]):
        expected, following = 0, 0
        for step in reversed(range(length)):
            error = rewards[row, step] + config.discount * following - values[row, step]
            expected, following = error + config.discount * config.trace_decay * expected, values[row, step]
            torch.testing.assert_close(advantages[row, step], expected)


def test_the_seed_decides_the_planner(environment, user_models):
    simulated = simulator(environment, user_models["causal"])
    first, again, other = (train_planner(simulated, PPOConfig(rounds=2), seed).weights for seed in (0, 0, 1))
    assert all(torch.equal(first[name], again[name]) for name in first)
    assert not torch.equal(first["query.weight"], other["query.weight"])


def test_cirs_beats_its_rivals_in_the_true_environment(environment, user_models, tmp_path):
    rewards = {}
    for name in ("cirs", "cirs-no-ci", "avoid", "deepfm", "random", "oracle"):
        policy = policies[name]
        knowledge = {**user_models, "truth": environment, "nothing": None}[policy.knows]
        if policy.planned:
            train_planner(simulator(environment, knowledge), PPOConfig(), 0).write(tmp_path / name)
            knowledge = Planner.read(tmp_path / name)
        rewards[name] = play_all(policy, knowledge, environment, 0).means().loc["no_repeat", "reward"]
    assert rewards["oracle"] > rewards["cirs"] > 1.1 * max(rewards["cirs-no-ci"], rewards["avoid"])
    assert rewards["cirs-no-ci"] > rewards["deepfm"] > rewards["random"]
