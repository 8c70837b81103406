"""What a release stored must open in every later one, with the same answers. `format_samples.py` makes the samples."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml

import recause
from recause.planning.training import Checkpoint
from recause.workflow.datasets import StoredDataset

from format_samples import PARAMETERS, SAMPLES, entry_digests, model_answers, saved_models
from workspaces import REPOSITORY, Workspace


@pytest.fixture(scope="module", params=sorted(SAMPLES.glob("*.tar.xz")), ids=lambda path: path.name)
def released(request, tmp_path_factory):
    """A workspace with a release's conf, catalog data and saved models."""
    folder = tmp_path_factory.mktemp("released")
    shutil.unpack_archive(request.param, folder)
    return folder


def recorded(folder, part):
    return json.loads((folder / "answers.json").read_text())[part]


def test_saved_models_give_the_answers_that_they_gave(released):
    models, expected = saved_models(released), recorded(released, "models")
    assert models.keys() == expected.keys() and len(models) >= 8
    for name, folder in models.items():
        found = model_answers(folder)
        assert found["ids"] == expected[name]["ids"], name
        assert found["numbers"] == pytest.approx(expected[name]["numbers"], rel=1e-3, abs=1e-6), name


def test_a_released_model_can_be_saved_over(released, tmp_path):
    shutil.copytree(released / "saved/ease", tmp_path / "model")
    recause.load(released / "saved/numbered").save(tmp_path / "model")
    assert model_answers(tmp_path / "model")["ids"] == recorded(released, "models")["saved/numbered"]["ids"]


def test_saved_settings_repeat_their_fit(released):
    rows, model = pd.read_csv(released / "log.csv"), recause.load(released / "saved/impressions")
    features = rows[["item", "tags"]].drop_duplicates()
    again = recause.fit(rows, label="click", item_features=features, **model.settings)
    assert again.score(rows) == pytest.approx(model.score(rows), abs=2e-3)


def test_every_catalog_entry_opens_with_every_value_that_it_had(released):
    found, expected = entry_digests(released), recorded(released, "entries")
    assert found.keys() == expected.keys()
    for entry, fields in expected.items():
        assert {path: found[entry].get(path) for path in fields} == fields, entry
    [checkpoint] = released.glob("data/**/checkpoints/*/*")
    assert len(Checkpoint.read(checkpoint).variants[0].curve) == 1


def test_the_samples_hold_every_kind_that_the_release_stored_and_the_catalog_still_has_it(released):
    stored = {json.loads(path.read_text())["kind"] for path in released.rglob("contents.json")}
    assert stored == {*kinds(released), "Checkpoint"} and len(stored) >= 24
    assert kinds(released) <= kinds(REPOSITORY)


def kinds(workspace):
    entries = (
        entry for path in workspace.glob("conf/*/catalog.yml") for entry in yaml.safe_load(path.read_text()).values()
    )
    named = {entry["kind"] for entry in entries if isinstance(entry, dict) and "kind" in entry}
    return {StoredDataset(kind=kind, filepath="unused", version=None).kind.KIND for kind in named}


def test_runs_go_on_from_a_released_workspace_to_the_same_tables(released, tmp_path):
    workspace = Workspace(Path(shutil.copytree(released, tmp_path / "copy")))
    workspace.run("--pipelines", "evaluate", "--params", PARAMETERS["demo"])
    board = [pd.read_csv(path) for path in workspace.versions("demo/leaderboard.csv")]
    pd.testing.assert_frame_equal(board[0], board[1], rtol=1e-3)

    played = "sessions.cirs.play_seed_0,sessions.cirs.gather_seeds,sessions.rank_policies"
    workspace.run("--env", "taobao", "--nodes", played, "--params", PARAMETERS["taobao"])
    rewards = [pd.read_csv(path) for path in workspace.versions("taobao/planning.csv")]
    pd.testing.assert_frame_equal(rewards[0], rewards[1], rtol=0.02)

    workspace.run("--env", "log", "--params", PARAMETERS["log"])
    assert len(workspace.versions("log/leaderboard.csv")) == 2


def test_the_samples_of_mixtures_and_item_weights_still_score(tmp_path):
    shutil.unpack_archive(SAMPLES / "1.zip", tmp_path)
    workspace = Workspace.create(tmp_path)
    chosen = "seeds=1,models=recrec-f+ease+biser,search.trials=1"
    workspace.run("--to-outputs", "demo.leaderboard", "--pipelines", "evaluate", "--params", chosen)
    pd.testing.assert_frame_equal(workspace.table("leaderboard", 0), workspace.table("leaderboard"), rtol=1e-3)
