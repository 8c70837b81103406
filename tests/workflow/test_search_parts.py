from recause.search.task import Choices
from recause.search.trials import Tried


def test_a_search_that_is_shared_out_chooses_the_same(empty):
    def run(parts):
        parameters = f"seeds=1,models=mf+popularity,search.trials=6,execution.search_parts={parts}"
        empty.run("--pipelines", "ingest,baselines", "--params", parameters)
        folder = empty.versions("mf/choices")[-1]
        return empty.table("baselines_settings"), Choices.read(folder).trials

    for whole, shared in zip(run(1), run(2), strict=True):
        assert whole.equals(shared)
    parts = [Tried.read(path) for path in empty.path.glob("data/06_models/demo/mf/round_1_*/*/round_*")]
    assert sorted(len(part.configs) for part in parts) == [1, 2]


def test_a_longer_tune_goes_on_from_its_finished_rounds_and_training_then_searches_nothing(empty):
    def run(trials, pipelines):
        given = f"seeds=1,models=mf,tune.trials={trials},tune.trials_per_round=2,execution.search_parts=2"
        empty.run("--pipelines", pipelines, "--params", given)

    run(3, "ingest,tune")
    run(5, "ingest,tune,baselines")
    assert {name for name in empty.nodes("reused") if name.startswith("tune")} == {
        "tune.mf.round_1_part_0",
        "tune.mf.round_1_part_1",
    }
    assert set(empty.table("baselines_settings").search) == {"5 Optuna trials"}
    assert not Tried.read(empty.versions("round_1_part_0_trials")[-1]).configs
    assert "Raise trials_per_round" in empty.refuse("--params", "tune.trials=5000")
