import numpy as np
import pytest
import torch
from gymnasium.error import InvalidAction, ResetNeeded
from gymnasium.utils.env_checker import check_env
from stable_baselines3 import PPO

from recause.data.sources.files import SourceFiles
from recause.data.sources.taobao import read_networks
from recause.errors import RecauseError
from recause.planning.environment import EnvironmentConfig
from recause.planning.gym import ItemEnv, TaobaoEnv
from recause.planning.policies import policies
from recause.planning.taobao.environment import Taobao

from publishers import write_taobao

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("kind", ["items", "taobao"])
def test_stable_baselines_trains_in_each_environment(kind, environment, tmp_path):
    files = SourceFiles(write_taobao(tmp_path / "taobao"))
    rules = EnvironmentConfig(exit={"tolerance": 0, "distance": 3})
    env = ItemEnv(environment) if kind == "items" else TaobaoEnv(Taobao(read_networks(files, files), rules))
    check_env(env, skip_render_check=True)
    agent = PPO("MultiInputPolicy" if kind == "items" else "MlpPolicy", env, n_steps=128, n_epochs=1, seed=0).learn(256)
    assert len(agent.ep_info_buffer) >= 256 // 30
    assert np.mean([episode["r"] for episode in agent.ep_info_buffer]) > 0


def test_a_gym_session_is_the_batched_one(environment):
    start = policies["random"].knowing(None, torch.Generator().manual_seed(0))
    batch = environment.play(start, torch.arange(12), "no_repeat")
    env = ItemEnv(environment)
    assert 0 < batch.left.sum() < 12
    for user, length in enumerate(batch.length):
        env.reset(options={"user": user})
        _, rewards, left, out_of_time, _ = zip(*map(env.step, batch.items[user, :length].numpy()), strict=True)
        assert rewards == pytest.approx(batch.rewards[user, :length].tolist())
        assert (sum(left), sum(out_of_time)) == (batch.left[user], not batch.left[user])


def test_misuse_is_refused(environment):
    env = ItemEnv(environment)
    with pytest.raises(ResetNeeded):
        env.step(0)
    with pytest.raises(RecauseError, match="from 0 to 599"):
        env.reset(options={"user": -1})
    env.reset()
    with pytest.raises(InvalidAction):
        env.step(-1)
    env.step(0)
    assert env.step(0)[1:4] == (0, True, False)
    with pytest.raises(ResetNeeded):
        env.step(1)
