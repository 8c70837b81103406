"""Several environments in one command."""

import shutil
from types import SimpleNamespace

import pytest

from recause.workflow.grid import parameters_of_each
from recause.workflow.schedule import Schedule

from publishers import write_coat

QUICK = "models=mf+popularity,search.trials=1,seeds=1"


@pytest.fixture(scope="module")
def coat(tmp_path_factory):
    return write_coat(tmp_path_factory.mktemp("coat") / "coat")


def outcome(workspace, dataset):
    lineages = {
        name: manifest["lineage"] for name, manifest in workspace.manifests().items() if name.startswith(dataset)
    }
    return workspace.table(f"{dataset}/leaderboard").to_dict(), lineages, workspace.tracked(dataset)


def test_a_grid_shares_its_workers_and_gives_what_separate_runs_give(empty, coat, monkeypatch):
    pipelines, busy = ["--pipelines", "ingest,baselines,evaluate"], SimpleNamespace(schedules={}, at_once=0)
    start = Schedule._start

    def counting(schedule, *arguments):
        busy.schedules[id(schedule)] = schedule
        busy.at_once = max(busy.at_once, sum(bool(seen.running) for seen in busy.schedules.values()))
        return start(schedule, *arguments)

    monkeypatch.setattr(Schedule, "_start", counting)
    given = f"{QUICK},coat.source={coat},coat.seeds=2,demo.execution.workers=2"
    output = empty.run("--env", "demo+coat", *pipelines, "--params", given)
    assert busy.at_once == 2
    assert (
        output.index("08_reporting/demo/report.html")
        < output.index("─ coat ─")
        < output.index("08_reporting/coat/report.html")
    )
    assert "coat baselines finished" in output
    assert empty.last_runs("coat")[0].data.params["execution.workers"] == "2"
    together = [outcome(empty, dataset) for dataset in ("demo", "coat")]
    assert set(together[1][0]["seeds"].values()) == {2} != set(together[0][0]["seeds"].values())

    for folder in empty.path.glob("data/0*"):
        shutil.rmtree(folder)
    empty.run(*pipelines, "--params", QUICK)
    empty.run("--env", "coat", *pipelines, "--params", f"{QUICK},source={coat},seeds=2")
    assert together == [outcome(empty, dataset) for dataset in ("demo", "coat")]


@pytest.mark.parametrize(
    ("env", "given", "message"),
    [
        ("demo+coat", "coat.source=nowhere", "Error: coat: "),
        ("demo+caot", "seeds=1", "Did you mean 'coat'"),
        ("demo+local", "seeds=1", "local: An earlier environment also stores demo"),
        ("demo+coat", "coat=3", "as in coat.seeds=5"),
        ("demo+coat", "source=.", "demo: The demo world is generated"),
    ],
)
def test_a_mistake_in_any_environment_is_named_before_anything_runs(empty, env, given, message):
    assert message in empty.refuse("--env", env, "--pipelines", "ingest", "--params", given)
    assert not list(empty.path.glob("data/0*/*/*"))


def test_a_failing_node_ends_every_run_of_the_grid(empty, coat):
    given = f"{QUICK},coat.source={coat},coat.settings.mf.learning_rate=1e30"
    output = empty.refuse("--env", "coat+demo", "--pipelines", "ingest,baselines", "--params", given)
    assert "Every trial of mf diverged" in output
    assert {empty.last_runs(dataset)[0].info.status for dataset in ("coat", "demo")} == {"FAILED"}


def test_an_environments_own_parameters_go_over_the_shared_ones():
    given = {"search": {"trials": 2, "metric": "a"}, "coat": {"search": {"trials": 3}}, "tune": {"trials": 4}}
    found = parameters_of_each(["coat", "tune"], given)
    assert found["coat"] == {"search": {"trials": 3, "metric": "a"}, "tune": {"trials": 4}}
    assert found["tune"] == {"search": {"trials": 2, "metric": "a"}, "tune": {"trials": 4}}
