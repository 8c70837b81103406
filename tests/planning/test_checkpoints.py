import os
import signal
import time

import pytest
import torch

from recause.pipelines.planning import nodes
from recause.planning import ppo
from recause.planning.belief import SimulatorConfig
from recause.planning.domain import ITEMS
from recause.planning.training import Planners
from recause.workflow import checkpoint_dataset
from recause.workflow.checkpoint_dataset import CheckpointDataset

from workspaces import Workspace

SIMULATOR, CONFIG = SimulatorConfig(strength=[0.5, 1]), ppo.PPOConfig(rounds=3, sessions=8, checkpoints=[0.3, 1])
SAVED = "data/06_models/demo/cirs/seed_0/checkpoints/*/[0-9]*"  # ** would race with the run's renames
EVERY_ROUND = """
"{dataset}.{model}.{seed}.checkpoint":
  type: recause.workflow.checkpoint_dataset.CheckpointDataset
  path: data/06_models/{dataset}/{model}/{seed}/checkpoints
  every_seconds: 0
"""


class Killed(Exception):
    pass


@pytest.fixture
def train(environment, user_models, tmp_path, monkeypatch):
    """Returns the planners, or None if killed before round `stop`, and the number of rounds that were trained."""
    update = ppo.update

    def train(stop=None, every_seconds=0, model=user_models["causal"], config=CONFIG, seed=0):
        rounds, entry = [], CheckpointDataset(path=tmp_path / "checkpoints", every_seconds=every_seconds)

        def counted(*arguments):
            if len(rounds) + 1 == stop:
                raise Killed
            rounds.append(None)
            return update(*arguments)

        monkeypatch.setattr(ppo, "update", counted)
        try:
            planners = nodes.train(environment.rules, model, SIMULATOR, config, entry.load(), domain=ITEMS, seed=seed)
        except Killed:
            return None, len(rounds)
        entry.confirm()
        return planners, len(rounds)

    return train


def assert_same(first, second):
    torch.testing.assert_close(first.weights, second.weights, rtol=0, atol=0)
    assert first.curve.drop(columns="steps_per_second").equals(second.curve.drop(columns="steps_per_second"))


@pytest.mark.parametrize("stop", [3, 4, 6])
def test_a_resumed_training_is_the_uninterrupted_one(train, tmp_path, stop):
    whole, _ = train()
    train(stop)
    resumed, rounds = train()
    assert rounds == 7 - stop
    assert_same(whole, resumed)
    assert not any(tmp_path.iterdir())


def test_only_a_whole_checkpoint_of_the_same_training_is_resumed(train, user_models, tmp_path, monkeypatch):
    train(stop=5)
    model = user_models["causal"]
    other_model = model.model_copy(update={"interest": 1.001 * model.interest})
    for change in ({"model": other_model}, {"seed": 1}, {"config": CONFIG.model_copy(update={"clip": 0.3})}):
        assert train(**change)[1] == 6
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint_dataset, "code_hash", lambda: "other code")
        assert train()[1] == 6
    assert train()[1] == 2

    train(stop=5)
    [tensors] = tmp_path.rglob("*.safetensors")
    tensors.write_bytes(tensors.read_bytes()[:-9])
    assert train()[1] == 6


def test_a_short_training_neither_writes_nor_hashes(train, tmp_path, monkeypatch):
    monkeypatch.delattr(checkpoint_dataset, "code_hash")
    assert train(stop=6, every_seconds=30) == (None, 5)
    assert train(every_seconds=30)[1] == 6
    assert not any(tmp_path.iterdir())


def test_kedro_run_resumes_after_a_kill(tmp_path):
    workspace = Workspace.create(tmp_path)
    (tmp_path / "conf/local/catalog.yml").write_text(EVERY_ROUND)
    arguments = "--to-outputs", "demo.cirs.seed_0.planner", "--params", "seeds=1,ppo.rounds=60"
    with workspace.start("kedro", "run", *arguments) as process:
        while process.poll() is None and not list(tmp_path.glob(SAVED)):
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGKILL)
    assert not workspace.versions("planner")
    before = checkpoint_dataset.Checkpoint.read(max(tmp_path.glob(SAVED))).variants[0].curve

    workspace.run(*arguments)
    assert not list(tmp_path.glob("data/**/checkpoints"))
    resumed = Planners.read(workspace.versions("planner")[-1])
    assert resumed.curve.steps_per_second[0] == before[0]["steps_per_second"]

    workspace.run(*arguments[:-1], f"{arguments[-1]},execution.reuse=false")
    whole = Planners.read(workspace.versions("planner")[-1])
    assert whole.curve.steps_per_second[0] != before[0]["steps_per_second"]
    assert_same(whole, resumed)
