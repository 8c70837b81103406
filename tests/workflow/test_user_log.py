"""kedro run --env log."""

import pandas as pd
import pytest

import recause

QUICK = (
    "seeds=1,search.trials=2,user_model.epochs=2,ppo.rounds=2,ppo.sessions=8,environment.horizon=5,policies=cirs+random"
)


@pytest.fixture
def run(empty, world):
    def rows(log):
        kept = log.rows.query("user < 150")
        names = {"visitor": kept.user.map("{:04}".format), "sku": "<b>" + kept.item.astype(str), "clicked": kept.click}
        return pd.DataFrame({**names, "timestamp": 1000 * kept.time, "watch_ratio": kept.reward})

    rows(world.log).to_csv(empty.path / "shown.csv", index=False)
    rows(world.log).query("clicked")[["visitor", "sku"]].to_csv(empty.path / "clicks.tsv", sep="\t", index=False)
    rows(world.random_rows).to_parquet(empty.path / "random.parquet")
    tags = pd.DataFrame({"sku": "<b>" + world.log.items.index.astype(str), "tags": world.log.items.tags.str.join("|")})
    tags.to_csv(empty.path / "items.csv", index=False)
    return lambda parameters: empty.run(
        "--env", "log", "--runner", "SequentialRunner", "--params", f"{QUICK},{parameters}"
    )


def test_clicks_alone_get_an_answer_and_a_model(empty, run):
    output = run("source=clicks.tsv,models=recrec-i+recrec-informed+popularity+ease+auto+trending+buy-again")
    board = empty.table("leaderboard")
    assert list(board.protocol.unique()) == ["logged_weighted", "logged"]
    assert set(board.model) == {"recrec-i", "popularity", "ease"}
    page = empty.versions("report.html")[-1].read_text()
    assert page.index(f"Use {board.model[0]}. Under logged_weighted") < page.index("<table>")
    assert "rest on the assumption" in page and "&lt;b&gt;" in page and "<b>" not in page
    assert "needs impressions or features" in output
    assert "Left out auto, buy-again, trending: That needs times" in output
    assert not empty.versions("planning.csv")
    model = recause.load(empty.versions("recommender")[-1])
    assert model.settings["model"] == board.model[0]
    assert model.recommend("0007", k=3).basis.tolist() == ["fitted"] * 3


def test_random_rows_times_and_tags_add_an_unbiased_test_and_a_planner(empty, run):
    output = run(
        "source=shown.csv,item_features=items.csv,random_rows=random.parquet,models=recrec-informed+popularity"
    )
    assert set(empty.table("leaderboard").protocol) == {"holdout"}
    assert set(empty.table("planning").protocol) == {"simulated"}
    assert "simulated" in output
    assert "Reliability on random rows" in empty.versions("report.html")[-1].read_text()
    planner = recause.load(max(empty.path.glob("data/06_models/log/planner/*/planner")))
    assert planner.start("0007").next_item().startswith("<b>")


def test_mistakes_name_the_setting(empty, run):
    assert "reading.user names 'name'" in empty.refuse("--env", "log", "--params", "source=shown.csv,reading.user=name")
    assert "source=PATH" in empty.refuse("--env", "log")
    assert "is for a log of your own" in empty.refuse("--params", "item_features=items.csv")


@pytest.mark.parametrize(
    ("protocol", "cause"),
    [("holdout", "Give random_rows"), ("paper", "Give random_rows"), ("logged+holdout", "a separate run")],
)
def test_a_protocol_that_the_data_cannot_serve_is_refused(empty, run, protocol, cause):
    assert cause in empty.refuse("--env", "log", "--params", f"source=clicks.tsv,protocol={protocol}")
