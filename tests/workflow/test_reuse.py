import os
import shutil
import sys
from functools import partial
from importlib import metadata

import pytest
from kedro.pipeline import Node

from recause.storage import Stored
from recause.workflow import code, lineage

from publishers import write_coat
from workspaces import Workspace

BASELINES = ["--pipelines", "ingest,baselines"]


def test_a_rerun_makes_only_its_report_and_is_tracked_in_full(finished, workspace):
    output = workspace.run()
    assert workspace.nodes("ran") == {"write_report"}
    assert "NDCG@5" in output and "Reused" in output
    assert workspace.tracked() == finished.tracked()
    assert {run.data.tags["reused"] for run in workspace.last_runs()[1].values()} == {"yes"}
    assert len(workspace.versions("fit")) == len(finished.versions("fit"))
    assert workspace.table("leaderboard", 1).equals(workspace.table("leaderboard", 0))


def test_a_new_seed_or_model_trains_only_itself(workspace):
    def trained():
        return {name for name in workspace.nodes("ran") if "train_seed" in name or name.endswith("search")}

    pipelines = ["--pipelines", "ingest,recrec,baselines,evaluate"]
    workspace.run(*pipelines, "--params", "seeds=3")
    assert trained() == {f"preference.{model}.train_seed_2" for model in ("recrec-f", "mf", "popularity")}
    assert set(workspace.table("leaderboard").seeds) == {3}
    marks = {name: run.data.tags["reused"] for name, run in workspace.last_runs()[1].items()}
    assert (marks["mf seed 1"], marks["mf seed 2"]) == ("yes", "no")
    workspace.run(*pipelines, "--params", "models=ease+mf")
    assert {name.split(".")[1] for name in trained()} == {"ease"}
    assert set(workspace.table("leaderboard").model) == {"ease", "mf"}


def test_going_back_to_earlier_settings_makes_their_results_the_newest(workspace):
    first = workspace.table("leaderboard")
    workspace.run(*BASELINES, "--params", "settings.mf.dimension=3")
    assert "preference.mf.train_seed_0" in workspace.nodes("ran")
    assert "preference.popularity.train_seed_0" in workspace.nodes("reused")
    workspace.run(*BASELINES)
    assert workspace.nodes("ran") == {"write_report"}
    workspace.run("--pipelines", "evaluate", "--params", "execution.reuse=false")
    assert not workspace.nodes("reused")
    assert workspace.table("leaderboard").equals(first)


def test_raw_files_count_by_their_contents(empty):
    def ran():
        empty.run("--env", "coat", *BASELINES, "--params", f"source={source},models=popularity,seeds=1")
        return empty.nodes("ran", "coat")

    source = write_coat(empty.path / "coat")
    assert "preference.popularity.train_seed_0" in ran()
    assert ran() == {"write_report"}
    source = source.rename(empty.path / "moved")
    assert ran() == {"ingest.read_logs", "ingest.read_truth", "write_report"}

    path = source / "train.ascii"
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"5", b"1", 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))  # the same size and time, as `cp -p` may leave
    assert "preference.popularity.train_seed_0" in ran()


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Changes a file in a copy of the package, which is then the one that is hashed."""
    package = shutil.copytree(code._PACKAGE, tmp_path / "package", ignore=shutil.ignore_patterns("*.pyc"))
    monkeypatch.setattr(code, "_PACKAGE", package)

    def forget():
        for function in (code._imports, code.module_hash, code.platform_hash, code.code_hash):
            function.cache_clear()

    def change(name, restart=True):
        with (package / name).open("a") as source:
            source.write("CHANGED = True\n")
        if restart:
            monkeypatch.setattr(code, "_SOURCES", code._read_sources())
            forget()

    yield change
    forget()


def test_a_changed_source_file_redoes_the_nodes_that_can_run_it(workspace, edit):
    pipelines = ["--pipelines", "ingest,baselines,evaluate", "--params", "models=mf"]
    workspace.run(*pipelines)
    edit("planning/ppo.py")
    edit("experiments/leaderboard.py")
    workspace.run(*pipelines)
    assert "preference.rank_models" in workspace.nodes("ran")
    assert "preference.mf.train_seed_0" in workspace.nodes("reused")
    edit("models/mf.py")  # found by its name, and imported by no node
    workspace.run(*pipelines)
    assert {"preference.mf.search", "preference.mf.train_seed_0"} <= workspace.nodes("ran")


def test_work_on_one_model_or_policy_retrains_no_other(workspace, edit):
    edit("models/popularity.py")
    edit("planning/policies/avoid.py")  # the oracle's
    workspace.run()
    redone = {name for name in workspace.nodes("ran") if "_seed_" in name}
    steps = "preference.popularity.train", "preference.popularity.score", "sessions.oracle.play"
    assert redone == {f"{step}_seed_{seed}" for step in steps for seed in (0, 1)}


def test_a_process_that_outlived_an_edit_refuses_to_run(empty, edit):
    edit("models/mf.py", restart=False)
    assert "Restart" in empty.refuse()


def test_another_version_of_a_library_redoes_everything(workspace, edit, monkeypatch):
    version = metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: "99" if name == "torch" else version(name))
    edit("cli/__init__.py")
    workspace.run(*BASELINES)
    assert not workspace.nodes("reused")


def test_no_node_runs_code_that_its_recipe_leaves_out(empty, monkeypatch):
    run, hashed, unhashed = Node.run, set(), {}
    monkeypatch.setattr(lineage, "module_hash", lambda module: hashed.update(code.reach(module)) or "")

    def traced(node, inputs):
        ran = set()
        hashed.clear()
        lineage.digest(node.func, [type(value) for value in inputs.values() if isinstance(value, Stored)])
        sys.settrace(lambda frame, *_: ran.add(frame.f_globals.get("__name__", "")))
        try:
            return run(node, inputs)
        finally:
            sys.settrace(None)
            ours = {name for name in ran if name.startswith("recause.") and not name.startswith("recause.workflow")}
            unhashed[node.name] = ours - hashed

    monkeypatch.setattr(Node, "run", traced)
    empty.run("--params", "seeds=1")
    assert "sessions.cirs.train_seed_0" in unhashed
    assert {name: modules for name, modules in unhashed.items() if modules} == {}


def test_an_input_of_any_other_catalog_type_is_read_every_time(workspace):
    catalog = "demo.leaderboard: {type: pandas.CSVDataset, filepath: mine.csv}"
    (workspace.path / "conf/local/catalog.yml").write_text(catalog)
    board = workspace.table("leaderboard")
    for models in (["mf", "popularity"], ["mf"]):
        board[board.model.isin(models)].to_csv(workspace.path / "mine.csv", index=False)
        workspace.run("--pipelines", "studies", "--nodes", "studies.cutoff")
    assert len({path.read_bytes() for path in workspace.versions("cutoff.png")}) == 2


def test_a_nodes_fixed_arguments_are_in_its_recipe():
    def scaled(factor):
        return lambda value: value * factor

    functions = [partial(round, ndigits=1), partial(round, ndigits=2), scaled(1), scaled(2), Workspace.run]
    assert len({lineage.digest(function) for function in functions}) == len(functions)
    assert lineage.digest(scaled(1)) == lineage.digest(scaled(1))


def test_a_value_saved_by_hand_is_never_taken_for_an_earlier_one(workspace):
    from kedro.framework.session import KedroSession

    workspace.run("--pipelines", "ingest")  # also sets the project up in this process
    for rows in (1000, 1200):
        with KedroSession.create(workspace.path) as session:
            catalog = session.load_context().catalog
            log = catalog.load("demo.log", workspace.versions("log")[0].parent.name)
            catalog.save("demo.log", log.with_rows(log.rows.head(rows)))
        workspace.run("--to-outputs", "demo.repetition", "--from-inputs", "demo.log")
        assert not workspace.nodes("reused")
    assert "out of date" in workspace.refuse("--nodes", "ingest.hold_out")  # its random rows are the old log's


@pytest.mark.parametrize("name", ["fit/tensors.safetensors", "lineage.json"])
def test_a_damaged_artifact_is_refused_as_an_input_and_made_again_as_an_output(workspace, name):
    path = next(workspace.path.glob(f"data/06_models/demo/mf/seed_0/fit/*/{name}"))
    path.write_bytes(path.read_bytes()[:-9])
    output = workspace.refuse("--pipelines", "evaluate", "--params", "cutoffs=5")
    assert f"{name} fails its checksum" in output and "mf/seed_0" in output
    workspace.run(*BASELINES)
    assert workspace.nodes("ran") == {"preference.mf.train_seed_0", "write_report"}


def test_a_changed_table_is_not_passed_on(finished, workspace):
    path = workspace.versions("leaderboard.csv")[0]
    path.write_text(path.read_text().replace("0.3", "0.9"))
    workspace.run("--pipelines", "evaluate")
    assert workspace.table("leaderboard").equals(finished.table("leaderboard"))
