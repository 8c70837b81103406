import pytest

from publishers import write_kuairand, write_ml100k, write_yahoo

PREFERENCE = "ingest,recrec,baselines,evaluate"
QUICK = (
    "seeds=2,search.trials=1,studies.dimension=2+4,studies.popularity_weight=0+2,models=recrec-f+ipw+ease,"
    "settings.recrec-f.epochs=3,settings.ipw.epochs=3,user_model.epochs=1"
)


@pytest.mark.parametrize(
    ("name", "write"), [("yahoo", write_yahoo), ("kuairand", write_kuairand), ("ml100k", write_ml100k)]
)
def test_one_command_gives_every_table_and_figure(empty, name, write):
    source = write(empty.path / "source")
    pipelines = f"{PREFERENCE},studies" + ",user_model" * (name == "kuairand")
    empty.run("--env", name, "--pipelines", pipelines, "--params", f"source={source},{QUICK}")
    html, semi_synthetic = empty.versions("report.html")[-1].read_text(), name == "ml100k"
    for title in ("Preference", "Cutoff", "Exposure", "Ablation", "Dimension", "Popularity weight", "Data"):
        assert f">{title}</h2>" in html
    assert (">Bias strength</h2>" in html) == semi_synthetic
    assert ">nan<" not in html.lower()
    metrics = set(empty.table("leaderboard").metric)
    assert {"coverage_at_10", "popularity_at_10", "preference_log_loss"} <= metrics
    assert ({"exposure_log_loss", "variance", "ideal_variance"} <= metrics) == semi_synthetic
    assert set(empty.table("ablation_study").level) == {
        "nothing",
        "clicked",
        "liked_unshown",
        "shown_unliked",
        "neither",
        "reasoning",
    }


def test_a_protocol_or_reader_setting_that_does_not_fit_is_refused(empty):
    assert "must be semi_synthetic" in empty.refuse("--env", "ml100k", "--params", "source=.,protocol=paper")
    assert "Did you mean 'tabs'" in empty.refuse("--env", "kuairand", "--params", "source=.,reading.tab=1")


def test_training_takes_what_tune_chose_while_it_applies(workspace):
    def searches():
        return set(workspace.table("recrec_settings").search) | set(workspace.table("baselines_settings").search)

    workspace.run("--pipelines", "tune", "--params", "tune.trials=3")
    run = workspace.last_runs()[1]["mf tuning"]
    assert len(workspace.client.get_metric_history(run.info.run_id, "training/validation_ndcg_at_5/holdout")) >= 3
    assert "trials.csv" in {file.path for file in workspace.client.list_artifacts(run.info.run_id)}

    workspace.run("--pipelines", "recrec")
    assert "unfair" in workspace.refuse("--pipelines", "evaluate")
    workspace.run("--pipelines", PREFERENCE)
    assert searches() == {"3 Optuna trials"}
    assert set(workspace.table("recrec_settings").settings) <= set(workspace.table("tune_settings").settings)
    for change in ("search.use_tuned=false", "world.seed=9"):
        workspace.run("--pipelines", PREFERENCE, "--params", change)
        assert searches() == {"2 trials"}


def test_tune_and_training_in_one_run(empty):
    empty.run("--pipelines", "ingest,tune,recrec", "--params", "tune.trials=2")
    assert set(empty.table("recrec_settings").search) == {"2 Optuna trials"}
