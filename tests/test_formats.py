"""What each format version stored must always open. `python tests/test_formats.py` adds the current one's samples."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import pandas as pd
import pytest

import recause
from recause.data.log import Log
from recause.storage import FORMAT_VERSION
from recause.workflow.catalog import open_catalog

from workspaces import Workspace

SAMPLES = Path(__file__).parent / "formats"
TINY = (
    "seeds=1,world.users=40,world.items=24,world.tags=4,world.shown_per_user=12,world.random_per_user=8,"
    "models=recrec-f+ease+biser,search.trials=1,settings.recrec-f.dimension=2,settings.biser.dimension=2,policies=cirs,"
    "user_model.dimension=2,user_model.hidden=2,ppo.network.width=8,ppo.network.layers=1,environment.horizon=3"
)
every_version = pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))


def answers(folder):
    model, planner = (
        recause.load(folder / "model"),
        recause.load(max(folder.glob("data/06_models/demo/planner/*/planner"))),
    )
    top = model.recommend(["u1", "new"], k=3, history=pd.DataFrame({"user": "new", "item": ["i1", "i2"]}))
    return {
        "items": [*top.item, *planner.next_items(["u1", "u2"], [["i3"], []], [[1.0], []])],
        "numbers": [*top.score, *model.explain(top[:3], unlogged="unknown").shown_unliked],
    }


@pytest.fixture
def unpacked(version, tmp_path):
    with ZipFile(SAMPLES / f"{version}.zip") as archive:
        archive.extractall(tmp_path)
    return Workspace.create(tmp_path)


@every_version
def test_saved_models_give_the_answers_that_they_gave(unpacked):
    expected, found = json.loads((unpacked.path / "answers.json").read_text()), answers(unpacked.path)
    assert found["items"] == expected["items"]
    assert found["numbers"] == pytest.approx(expected["numbers"], rel=1e-3)


@every_version
def test_every_catalog_entry_opens_and_a_run_goes_on_from_them(unpacked, monkeypatch):
    monkeypatch.chdir(unpacked.path)
    entries = [json.loads(path.read_text())["entry"] for path in unpacked.path.glob("data/**/lineage.json")]
    catalog = open_catalog()
    assert len(entries) > 30
    assert all(catalog.load(entry) is not None for entry in entries)
    unpacked.run(
        "--runner", "SequentialRunner", "--to-outputs", "demo.leaderboard", "--pipelines", "evaluate", "--params", TINY
    )
    pd.testing.assert_frame_equal(unpacked.table("leaderboard", 0), unpacked.table("leaderboard"), rtol=1e-3)


def make_samples():
    with TemporaryDirectory() as scratch:
        Path(scratch, "workspace").mkdir()
        workspace, kept = Workspace.create(Path(scratch, "workspace")), Path(scratch, "kept")
        workspace.run("--params", TINY)
        shutil.copytree(
            workspace.path / "data",
            kept / "data",
            ignore=shutil.ignore_patterns("mlflow", ".*", "*.html", "sessions.png"),
        )
        log = Log.read(workspace.versions("log")[-1])
        features = log.items.rename(columns={"id": "item"})
        recause.fit(log.with_ids(), label="click", item_features=features, dimension=2).save(kept / "model")
        (kept / "answers.json").write_text(json.dumps(answers(kept)))
        shutil.make_archive(SAMPLES / str(FORMAT_VERSION), "zip", kept)


if __name__ == "__main__":
    make_samples()
