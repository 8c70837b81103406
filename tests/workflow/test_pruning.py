import re

from filelock import FileLock


def listed(workspace):
    return re.findall(r"\d{4}-\S+Z", workspace.recause("versions"))


def run_baselines(workspace, *changes):
    for change in changes:
        workspace.run("--pipelines", "ingest,baselines", "--params", f"models=mf,seeds=1,{change}")


def test_old_versions_go_and_what_kept_results_came_from_stays(workspace):
    run_baselines(workspace, "world.seed=1", "world.seed=2", "world.seed=2,settings.mf.dimension=3")
    last, second, first, original = listed(workspace)
    assert first in workspace.recause("prune", "--keep", 1, answer="n\n", status=1)
    assert len(listed(workspace)) == 4

    workspace.recause("prune", "--keep", 1, "--yes")
    assert listed(workspace) == [last, second, original]
    # The last run reused the second's log. The only leaderboard came from the original's.
    assert [path.parent.name for path in workspace.versions("log")] == [original, second]
    assert [path.parent.name for path in workspace.versions("mf/seed_0/fit")] == [original, last]
    assert "nothing to delete" in workspace.recause("prune", "--keep", 1)
    workspace.run("--pipelines", "evaluate", "--load-versions", f"demo.held_out:{original}")


def test_a_named_version_stays_and_a_mistyped_one_deletes_nothing(workspace):
    run_baselines(workspace, "world.seed=1", "world.seed=2")
    before = listed(workspace)
    assert "There is no version" in workspace.recause("prune", "--keep", 1, "--keep-version", "x", "--yes", status=1)
    workspace.recause("prune", "--keep", 1, "--keep-version", before[1], "--yes")
    assert listed(workspace) == before


def test_a_registered_model_keeps_what_it_was_made_from(workspace):
    for seed in (1, 2):
        workspace.run("--to-outputs", "demo.planner", "--params", f"world.seed={seed}")
    newest, middle, original = listed(workspace)
    assert re.search(rf"{middle}.*planner/2", workspace.recause("versions"))
    workspace.recause("prune", "--keep", 1, "--yes")
    assert [path.parent.name for path in workspace.versions("log")] == [original, middle, newest]

    workspace.client.delete_model_version("recause-demo-planner", "2")
    workspace.recause("prune", "--keep", 1, "--yes")
    assert listed(workspace) == [newest, original]


def test_abandoned_checkpoints_go_and_no_run_waits_for_the_answer(workspace, monkeypatch):
    training = workspace.path / "data/06_models/demo/cirs/seed_0/checkpoints/0123"
    (training / "1").mkdir(parents=True)

    def confirm(*_, **__):
        with FileLock(workspace.path / "data/.runs/gate", blocking=False):
            assert training.exists()

    monkeypatch.setattr("click.confirm", confirm)
    assert "checkpoints/0123" in workspace.recause("prune")
    assert not training.exists()
