"""The GPU's code path: on a stand-in everywhere, and against the CPU where there is a GPU."""

import numpy as np
import pytest
import torch

import recause
from recause import devices
from recause.models import models
from recause.planning.policies import policies

from pretend_gpu import PretendGPU

QUICK = "seeds=1,search.trials=1,execution.device=cuda"


@pytest.fixture
def gpu(monkeypatch):
    with PretendGPU(monkeypatch) as pretended:
        yield pretended


def test_the_stand_in_refuses_what_cuda_would(gpu):
    host = torch.ones(2)
    with devices.computing_on("cuda"):
        for mistake in (
            lambda: torch.ones(2) + host,
            lambda: torch.ones(2).numpy(),
            lambda: np.sum([torch.ones(2)]),
            lambda: host[torch.arange(1)],
            lambda: torch.rand(2, generator=torch.Generator()),
        ):
            with pytest.raises(AssertionError):
                mistake()


def test_every_model_and_policy_keeps_to_the_device(empty, gpu):
    quick = "".join(
        f",settings.{name}.epochs=2" for name, model in models.all.items() if "epochs" in model.config.model_fields
    )
    empty.run(
        "--runner",
        "SequentialRunner",
        "--params",
        f"{QUICK},models={'+'.join(models.all)},policies={'+'.join(policies.all)}{quick}",
    )
    assert gpu.calls > 10_000


def use(world, device, folder):
    log = world.log.with_ids().query("user < 'u2'")
    items = world.log.items.rename(columns={"id": "item"})
    recause.fit(log, label="click", item_features=items, epochs=8, dimension=8, device=device).save(folder)
    model, pairs = recause.load(folder, device=device), log.head(50)
    model.explain(pairs), model.underexposed_items(), model.similar_items("i1")
    model.recommend(["u1", "new", "nobody"], history=pairs.assign(user="new"), block="i1", by="click")
    return model.score(log), model.recommend()


def test_a_recommender_keeps_to_its_device(world, gpu, tmp_path, monkeypatch):
    monkeypatch.setattr("recause.models.core.top._FEWEST_SCORES_TO_PRUNE", 0)
    assert use(world, "cuda", tmp_path)[1].equals(use(world, "cpu", tmp_path)[1])
    assert gpu.calls


def test_a_planner_keeps_to_its_device(finished, gpu):
    folder = max(finished.path.glob("data/06_models/demo/planner/*/planner"))
    on_cpu, on_gpu = (
        recause.load(folder, device=device).next_items(["u1"], [["i1"]], [[1.0]]) for device in ("cpu", "cuda")
    )
    assert on_cpu == on_gpu
    assert gpu.calls


@pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU")
def test_a_real_gpu_agrees_with_the_cpu(world, empty, tmp_path):
    assert np.corrcoef(*(use(world, device, tmp_path / device)[0] for device in ("cpu", "cuda")))[0, 1] > 0.9
    empty.run("--params", QUICK)


@pytest.mark.skipif(torch.cuda.is_available(), reason="There is a GPU")
def test_without_a_gpu_cuda_is_refused_and_auto_is_the_cpu(empty):
    assert "finds no GPU" in empty.refuse("--params", QUICK)
    assert devices.resolve("auto") == "cpu"


def test_the_studies_and_a_users_own_log_keep_to_the_device(empty, world, gpu):
    sequential, small = (
        ["--runner", "SequentialRunner"],
        "studies.run=exposure+fatigue+satisfaction,policies=cirs,models=recrec-f",
    )
    empty.run(
        *sequential,
        "--pipelines",
        "ingest,recrec,baselines,evaluate,user_model,studies",
        "--params",
        f"{QUICK},{small}",
    )
    rows = world.log.with_ids().query("click and user < 'u2'")[["user", "item", "time"]]
    rows.assign(tags=rows.item.str[-1]).to_csv(empty.path / "log.csv", index=False)
    small = "source=log.csv,models=recrec-informed+ease,ppo.rounds=1,ppo.sessions=8,user_model.epochs=1,policies=cirs"
    small += ",environment.horizon=6,settings.recrec-informed.epochs=4"
    assert "simulated" in empty.run(*sequential, "--env", "log", "--params", f"{QUICK},{small}")


def test_taobao_keeps_to_the_device(empty, published, gpu):
    small = "reading.sessions=20,environment.horizon=4,ppo.rounds=1,ppo.sessions=8,user_model.epochs=1"
    empty.run(
        "--runner",
        "SequentialRunner",
        "--env",
        "taobao",
        "--params",
        f"{QUICK},{small},source={published('virtual-taobao')}",
    )
    assert gpu.calls
