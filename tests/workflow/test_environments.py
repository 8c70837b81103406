from functools import partial

import pytest

import recause
from recause.data.log import Log
from recause.planning.play import SessionResults

from publishers import write_kuairec, write_movietweetings, write_retail, write_taobao

QUICK = (
    "seeds=1,ppo.rounds=2,ppo.sessions=8,user_model.epochs=1,environment.horizon=6,simulator.strength=1,"
    "studies.exit_rule=1+2,studies.decay_steps=1+4"
)


def run(workspace, name, write, more=""):
    source = write(workspace.path / "source")
    pipelines = "ingest,user_model,planning,studies"
    return workspace.run("--env", name, "--pipelines", pipelines, "--params", f"source={source},{QUICK}{more}")


def test_kuairec_with_every_policy_and_study(empty):
    run(empty, "kuairec", write_kuairec)
    table, html = empty.table("planning"), empty.versions("report.html")[-1].read_text()
    assert (set(table.environment), table.policy.nunique()) == ({"kuairec"}, 13)
    assert {"reward", "length", "reward_per_step", "coverage", "concentration"} <= set(table.metric)
    for title in ("Sessions", "Satisfaction", "Who tires", "Sensitive users", "Decay"):
        assert f">{title}</h2>" in html
    assert "too few timed rows" not in html
    assert len(empty.table("decay_study").query("metric == 'reward' and mode == 'free'")) == 4


def test_kuairecs_parts_are_labelled_and_never_replay_the_log(empty):
    assert "not comparable" in run(empty, "kuairec", partial(write_kuairec, layout="parts"), ",policies=cirs+ucb")
    assert set(empty.table("planning").environment) == {"kuairec-parts"}
    logged = set(Log.read(empty.versions("log")[-1]).pair_keys())
    for path in empty.versions("sessions"):
        steps = SessionResults.read(path).steps
        assert not logged & set(steps.user * 50 + steps.item)


@pytest.mark.parametrize(("log", "environment"), [(True, "taobao"), (False, "taobao-uniform-log")])
def test_taobao_from_either_log(empty, log, environment):
    run(empty, "taobao", partial(write_taobao, log=log), ",reading.sessions=20")
    table = empty.table("planning")
    assert (set(table.environment), set(table["mode"])) == ({environment}, {"free"})
    assert set(empty.table("exit_rule_study").setting) == {"distance"}


def test_a_policy_for_items_is_refused_on_taobao(empty):
    assert "continuous actions 'ucb'" in empty.refuse("--env", "taobao", "--params", "source=.,policies=ucb")


@pytest.mark.parametrize(
    ("name", "write"), [("timed", None), ("retail", write_retail), ("movietweetings", write_movietweetings)]
)
def test_logs_with_times_are_tested_on_their_future(empty, name, write):
    data = f"source={write(empty.path / 'source')}" if write else "timed_world.rows=3000,timed_world.items=200"
    output = empty.run("--env", name, "--params", f"{data},seeds=1,search.trials=1,models=trending+buy-again+walk")
    repeats = name != "movietweetings"
    assert list(empty.table("leaderboard").protocol.unique()) == ["future", *["future_repeats"] * repeats]
    assert ("Left out buy-again" in output) != repeats
    model = recause.load(empty.versions(f"{name}/recommender")[-1])
    assert (model.settings["model"], set(model.recommend(k=1).by)) == (empty.table("leaderboard").model[0], {"click"})
    assert "last tenth of all rows by time" in empty.versions("report.html")[-1].read_text()


def test_future_is_refused_where_it_does_not_fit(empty):
    assert "is for a log with times" in empty.refuse("--params", "protocol=future")
    assert "must be future" in empty.refuse("--env", "timed", "--params", "protocol=holdout")
    assert "a run of its own" in empty.refuse("--env", "log", "--params", "protocol=future+logged")
