import pytest

from recause.errors import UnsuitedError
from recause.pipelines.recrec import nodes

PREFERENCE = ["--pipelines", "ingest,recrec,baselines,evaluate"]


@pytest.fixture
def refusing(monkeypatch):
    """The names of the models whose search refuses the data."""
    names, choose = set(), nodes.choose_settings

    def refuse_some(model, *arguments):
        if model.name in names:
            raise UnsuitedError("It is too large.")
        return choose(model, *arguments)

    monkeypatch.setattr(nodes, "choose_settings", refuse_some)
    return names


def test_the_grid_goes_on_without_a_model_that_refuses(finished, empty, refusing):
    refusing.add("mf")
    output = empty.run(*PREFERENCE)
    for text in (output, empty.versions("report.html")[-1].read_text()):
        assert text.count("It is too large.") == text.count("Left out mf: It is too large.") == 1
    rest = finished.table("leaderboard").query("model != 'mf'").reset_index(drop=True)
    assert empty.table("leaderboard").equals(rest)
    parent, children = empty.last_runs()
    assert {run.info.status for run in (parent, *children.values())} == {"FINISHED"}
    assert not any(name.startswith("mf") for name in children)


def test_a_later_pipeline_does_not_fall_back_on_an_older_fit(workspace, refusing):
    refusing.add("mf")
    workspace.run("--pipelines", "baselines", "--params", "settings.mf.dimension=3")
    assert "Left out mf: It is too large." in workspace.run("--pipelines", "evaluate")
    assert set(workspace.table("leaderboard").model) == {"recrec-f", "popularity"}
    refusing.clear()
    assert "Left out" not in workspace.run(*PREFERENCE, "--params", "settings.mf.dimension=3")


def test_a_node_with_no_results_left_is_left_out_too(empty, refusing):
    refusing.update(["mf", "popularity", "recrec-f"])
    assert "Left out mf, popularity, recrec-f: It is too large." in empty.run(*PREFERENCE)
    assert empty.versions("counts.csv") and not empty.versions("leaderboard.csv")
    assert "It is too large." in empty.refuse("--pipelines", "evaluate")  # nothing at all could be made


def test_a_seed_that_refuses_leaves_no_run_behind(empty, monkeypatch):
    def refuse(*arguments):
        raise UnsuitedError("No room.")

    monkeypatch.setattr(nodes, "cross_fit", refuse)
    empty.run("--pipelines", "ingest,recrec")
    assert empty.last_runs()[1] == {}
