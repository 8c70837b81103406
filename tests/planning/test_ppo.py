import pytest
import torch
from torch import nn

from recause.planning.belief import SimulatorConfig
from recause.planning.ppo import PPOConfig, estimate_advantages
from recause.planning.simulator import make_agents
from recause.planning.tracker import StateTracker
from recause.planning.training import Planners


def trained(environment, model, seed=0, **settings):
    config = PPOConfig(**settings)
    [agent] = make_agents(environment.rules, model, SimulatorConfig(), config.network, seed)
    return agent, Planners.trained([agent], SimulatorConfig(), config, seed).curve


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
    agent, _ = trained(environment, user_models["causal"], rounds=2, sessions=16, network={"head": head})
    with torch.no_grad():
        rollout = agent.roll_out(8, torch.Generator().manual_seed(0))
    (taken, values), live = rollout.replay(slice(8)), rollout.live
    torch.testing.assert_close(taken[live], rollout.log_probabilities[live], atol=1e-3, rtol=1e-3)
    torch.testing.assert_close(values[live], rollout.values[live], atol=1e-4, rtol=1e-4)
    assert torch.autograd.grad(taken[live].sum(), agent.network.tracker.gate.weight)[0].abs().sum() > 0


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
    first, again, other = (
        trained(environment, user_models["causal"], seed, rounds=2)[0].network.state_dict() for seed in (0, 0, 1)
    )
    assert all(torch.equal(first[name], again[name]) for name in first)
    assert not torch.equal(first["actor.weight"], other["actor.weight"])


def test_ppo_lifts_the_softmax_head_from_a_uniform_start(environment, user_models):
    _, curve = trained(
        environment, user_models["causal"], rounds=15, sessions=64, passes=2, network={"head": "softmax"}
    )
    assert curve.simulated_reward[-3:].mean() > 1.15 * curve.simulated_reward[:3].mean()
