import pandas as pd
import pytest
from kedro.io import DatasetError, Version

from recause.workflow.datasets import TableDataset

PREFERENCE = ["--pipelines", "ingest,recrec,baselines,evaluate"]


@pytest.mark.parametrize(("pinned", "pipelines"), [("demo.held_out", "evaluate"), ("demo.log", PREFERENCE[1])])
def test_pinning_one_entry_reproduces_an_earlier_result(workspace, pinned, pipelines):
    first, version = workspace.table("leaderboard"), workspace.versions("log")[0].parent.name
    workspace.run(*PREFERENCE, "--params", "world.seed=5")
    assert not workspace.table("leaderboard").equals(first)
    workspace.run("--pipelines", pipelines, "--load-versions", f"{pinned}:{version}")
    assert len(workspace.versions("leaderboard.csv")) == 3
    assert workspace.table("leaderboard").equals(first)


def test_a_wrong_pin_is_never_ignored(workspace):
    version = workspace.versions("log")[0].parent.name
    assert "Did you mean 'demo.log'" in workspace.refuse("--load-versions", f"dmeo.log:{version}")
    assert f"The latest are {version}" in workspace.refuse("--load-versions", "demo.log:2020-01-01T00.00.00.000Z")


def test_fits_of_an_older_log_are_not_scored_on_a_newer_one(workspace):
    workspace.run("--pipelines", "ingest")
    workspace.run("--pipelines", "evaluate")
    conf = workspace.path / "conf/local/parameters.yml"
    conf.write_text(conf.read_text().replace("users: 80", "users: 80, seed: 5"))
    assert "out of date" in workspace.refuse("--pipelines", "ingest,evaluate")
    assert "Run again: --pipelines baselines" in workspace.refuse("--pipelines", "evaluate", "--params", "models=mf")


def test_a_parameter_is_not_overruled_by_stored_inputs(workspace):
    assert "made with ['holdout']" in workspace.refuse("--pipelines", "evaluate", "--params", "protocol=paper")
    assert "settings.mf.dimension" in workspace.refuse("--pipelines", "evaluate", "--params", "settings.mf.dimension=3")
    workspace.run("--pipelines", "evaluate", "--params", "protocol=holdout")


def entry(folder, version):
    return TableDataset(filepath=str(folder / "table.csv"), version=Version(None, version))


def test_a_failed_save_leaves_no_version(tmp_path):
    class Cut:
        def to_csv(self, path, index):
            path.write_text("a\n")
            assert entry(tmp_path, None).load().a.tolist() == [1]  # as if killed here
            raise OSError("No space left on device")

    entry(tmp_path, "1").save(pd.DataFrame({"a": [1]}))
    with pytest.raises(DatasetError, match="No space"):
        entry(tmp_path, "2").save(Cut())
    assert [path.name for path in (tmp_path / "table.csv").iterdir()] == ["1"]


def test_a_run_reads_its_own_version_while_another_saves(tmp_path):
    ours = entry(tmp_path, "1")
    ours.save(pd.DataFrame({"a": [1]}))
    entry(tmp_path, "2").save(pd.DataFrame({"a": [2]}))
    ours.release()
    assert ours.load().a.tolist() == [1]
