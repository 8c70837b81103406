from recause.evaluation.choices import Choices
from recause.evaluation.parts import Tried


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
