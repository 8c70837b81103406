import pickle

import pytest
import torch

from recause.data.sources.files import SourceFiles
from recause.data.sources.taobao import TaobaoConfig, read_log, read_networks
from recause.errors import RecauseError
from recause.pipelines.planning import nodes
from recause.planning.belief import SimulatorConfig
from recause.planning.domain import ACTIONS
from recause.planning.environment import EnvironmentConfig
from recause.planning.ppo import NetworkConfig, PPOConfig
from recause.planning.taobao.environment import ActionSessions, ActionSpec, uniform_log
from recause.planning.taobao.planner import make_agents
from recause.planning.taobao.policies import POLICIES
from recause.planning.taobao.users import fit_action_model
from recause.planning.users.model import UserModelConfig

from publishers import write_taobao

BY_NAME = {policy.name: policy for policy in POLICIES}
RULE = {"window": 5, "tolerance": 0, "distance": 3}


@pytest.fixture
def files(tmp_path):
    return SourceFiles(write_taobao(tmp_path / "taobao", log=True))


@pytest.mark.parametrize(("protocol", "remembered"), [("standard", 5), ("published", 4)])
def test_the_exit_window(protocol, remembered):
    sessions = ActionSessions(EnvironmentConfig(protocol=protocol, exit=RULE), torch.zeros(1, 88))
    actions = (2 * torch.eye(9) - 1).repeat_interleave(3, dim=1)
    for action in actions[:8]:
        sessions.record(action[None], torch.ones(1, 2))
    assert not sessions.left
    assert sessions.would_exit(9 * actions[None])[0].tolist() == [8 - remembered <= step < 8 for step in range(9)]


def test_the_logs_steps_count_from_0_like_the_simulators(files):
    log = read_log(files)
    assert log.states[:6, -1].tolist() == [0, 1, 2, 3, 4, 0]
    assert (log.actions.shape, log.is_published) == ((200, 27), True)


def test_a_cut_log_is_refused(files):
    path = files.path / "dataset.txt"
    path.write_text(path.read_text()[:-200])
    with pytest.raises(RecauseError, match=r"dataset\.txt should have 91"):
        read_log(files)


def test_a_file_of_weights_never_runs_code(files, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    (files.path / "action_model.pt").write_bytes(pickle.dumps(Trap(), protocol=2))
    with pytest.raises(RecauseError, match="not VirtualTaobao's"):
        read_networks(files, files)
    assert not (tmp_path / "sprung").exists()


def test_one_causal_pass_repeats_the_stepwise_rollout(files):
    model = fit_action_model(read_log(files), UserModelConfig(epochs=1), kind="causal", seed=0)
    rules = EnvironmentConfig(horizon=8, exit={**RULE, "distance": 5.5})
    [agent] = make_agents(ActionSpec(name="", config=rules), model, SimulatorConfig(), NetworkConfig())
    torch.nn.init.normal_(agent.actor.weight, std=0.1, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        rollout = agent.roll_out(8, torch.Generator().manual_seed(0))
    taken, values = rollout.replay(slice(8))
    assert rollout.log_probabilities.min() < 1.5 * rollout.log_probabilities[:, 0].mean()  # some steps drew again
    torch.testing.assert_close([taken, values], [rollout.log_probabilities, rollout.values], atol=1e-3, rtol=1e-4)


def test_the_published_simulator_gives_the_known_figures_and_can_be_planned_in(published):
    files = SourceFiles(published("virtual-taobao"))
    networks = read_networks(files, files)
    log = uniform_log(networks, TaobaoConfig())
    assert log.clicks.mean() == pytest.approx(0.17, abs=0.03)
    rules = ActionSpec(name="", config=EnvironmentConfig(protocol="published", horizon=50, exit=RULE))
    model = fit_action_model(
        log, UserModelConfig(epochs=4, learning_rate=0.005, batch_size=1024), kind="causal", seed=0
    )
    planners = nodes.train(
        rules, model, SimulatorConfig(), PPOConfig(rounds=30, passes=2, learning_rate=0.002), domain=ACTIONS, seed=0
    )
    assert ACTIONS.play(rules, networks, None, None, policy=BY_NAME["random"], seed=0).means().length[
        "free"
    ] == pytest.approx(2, abs=0.05)
    assert ACTIONS.play(rules, networks, model, planners, policy=BY_NAME["cirs"], seed=0).means().reward["free"] > 125
