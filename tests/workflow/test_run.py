import re
from pathlib import Path

import pytest

from publishers import write_coat

QUICK = (
    "seeds=1,search.trials=1,models=recrec-i+popularity,policies=cirs+avoid,ppo.rounds=1,ppo.sessions=8,"
    "environment.horizon=6,user_model.epochs=1"
)


def test_a_run_ends_with_its_tables_and_a_self_contained_report(finished):
    assert "NDCG@5" in finished.output
    assert "Coverage" in finished.output
    html = Path(finished.output.strip().rpartition("Report: ")[2]).read_text()
    assert html.count('src="data:image/png') == html.count("src=") >= 3
    assert "http" not in re.sub(r'"data:[^"]+"', "", html)


def test_the_tables_have_their_public_columns(finished):
    board, planning = finished.table("leaderboard"), finished.table("planning")
    assert " ".join(board.columns) == "dataset protocol model metric mean ci_low ci_high seeds"
    assert " ".join(planning.columns) == "environment protocol mode policy metric mean ci_low ci_high seeds"
    assert {"ndcg_at_5", "recall_at_5", "map_at_5"} <= set(board.metric)
    assert set(planning["mode"]) == {"free", "no_repeat", "fixed_length"}
    for table in (board, planning):
        assert ((table.ci_low - 1e-6 <= table["mean"]) & (table["mean"] <= table.ci_high + 1e-6)).all()
        assert set(table.seeds) == {2}


def test_everything_is_versioned_and_nothing_is_pickled(finished):
    files = [path for path in finished.path.glob("data/0*/**/*") if path.is_file()]
    assert {path.suffix for path in files} == {".json", ".parquet", ".safetensors", ".csv", ".png", ".html"}
    assert all(re.search(r"/\d{4}-[\d\-T.]+Z/", str(path)) for path in files)


def test_pipelines_run_one_by_one_give_the_same_tables(finished, empty):
    for pipeline in ("ingest", "recrec", "baselines", "evaluate", "user_model", "planning"):
        assert "───" in empty.run("--pipelines", pipeline)
    for name in ("leaderboard", "planning"):
        assert empty.table(name).equals(finished.table(name))


def test_a_missing_input_names_the_pipelines_to_run_first(empty):
    assert "Run first: --pipelines ingest,recrec,baselines\n" in empty.refuse("--pipelines", "evaluate")
    empty.run("--pipelines", "ingest")
    assert "Run first: --pipelines user_model\n" in empty.refuse("--pipelines", "planning")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--params seed=2", "Did you mean 'seeds'?"),
        ("--params ppo.network.widht=8", "ppo.network: unknown setting 'widht'. Did you mean 'width'?"),
        ("--params settings.mf.dimention=8", "settings.mf: unknown setting 'dimention'"),
        ("--params seeds=many", "seeds: Input should be a valid integer"),
        ("--params models=mf+wfm", "Unknown model 'wfm'"),
        ("--params policies=cris", "Did you mean 'cirs'?"),
        ("--params protocol=papr", "'paper'"),
        ("--params source=somewhere", "Add --env"),
        ("--params environment.horizon=500", "horizon (500)"),
        ("--pipelines recrek", "Did you mean 'recrec'?"),
        ("--pipelines recrec --params models=mf", "nothing to run"),
        ("--env caot", "Did you mean 'coat'?"),
        ("--env coat --params source=nowhere", "nowhere does not exist"),
        ("--runner ThreadRunner", "Use ParallelRunner"),
    ],
)
def test_a_mistake_stops_the_run_before_training(empty, arguments, message):
    output = empty.refuse(*arguments.split())
    assert message in output
    assert len(output.splitlines()) <= 2
    assert not (empty.path / "data/06_models").exists()


def test_broken_yaml_is_named(empty):
    (empty.path / "conf/local/parameters.yml").write_text("seeds: [1\n")
    assert "conf/local/parameters.yml" in empty.refuse()


def test_overriding_one_nested_key_keeps_its_siblings(empty):
    empty.run("--pipelines", "ingest", "--params", "world.users=50")
    assert empty.table("counts").set_index("what")["count"][["Users", "Items"]].tolist() == [50, 60]


def test_coat_runs_the_whole_chain_under_both_protocols(empty):
    source = write_coat(empty.path / "coat")
    assert "has no timed sessions" not in empty.run("--env", "coat", "--params", f"source={source},{QUICK}")
    board = empty.table("leaderboard")
    assert (set(board.dataset), set(board.protocol)) == ({"coat"}, {"holdout", "paper"})
    assert set(empty.table("planning").environment) == {"coat"}
    assert "has no timed sessions" in empty.versions("report.html")[-1].read_text()


def test_without_coats_reward_table_the_other_pipelines_finish(empty):
    source = write_coat(empty.path / "coat", rewards=False)
    output = empty.run("--env", "coat", "--params", f"source={source},{QUICK}")
    assert "planning cannot run" in output
    assert "RL4Rec" in output
    assert empty.versions("leaderboard.csv")
    assert not empty.versions("planning.csv")


@pytest.mark.parametrize("name", ["test.ascii", "coat_pseudoGT_ratingM.ascii"])
def test_a_malformed_file_stops_the_run_before_training(empty, name):
    source = write_coat(empty.path / "coat")
    (source / name).write_text("1 2 x\n")
    assert f"{name}, line 1" in empty.refuse("--env", "coat", "--params", f"source={source},{QUICK}")
    assert not (empty.path / "data/06_models").exists()
