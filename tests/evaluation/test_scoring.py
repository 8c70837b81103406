import numpy as np
import pytest
import torch

from recause.experiments.crossfit import cross_fit
from recause.experiments.exposure import analyse_exposure
from recause.experiments.scoring import score_users
from recause.experiments.sweeps import vary_setting
from recause.models import models
from recause.models.core.scorers import Factors, Scorer
from recause.search.sobol import choose_settings
from recause.search.task import SearchTask


@pytest.fixture(scope="module")
def task(world, held_out):
    return SearchTask(world.log, held_out, "ndcg_at_5")


def fitted(task, name, **given):
    return cross_fit(models[name], task, choose_settings(models[name], task, given, 1), 0)


def test_the_truth_scores_its_entropy_and_the_ideal_variance(world, held_out, task):
    truth, rows = world.truth, held_out.rows["holdout"]
    preference, exposure = (
        Factors(users=torch.tensor(table), items=torch.eye(300), scale="probability")
        for table in (truth.preference, truth.exposure)
    )
    scorer = Scorer(preference=preference, exposure=exposure, debiasing="inverse_propensity")
    fit = fitted(task, "popularity").model_copy(update={"scorers": [scorer]})
    table = score_users(fit, world.log, held_out, [5], truth).table.query("protocol == 'holdout'").set_index("user")
    user = table.index[3]
    for name in ("preference", "exposure"):
        p = getattr(truth, name)[user, rows.item[rows.user == user]]
        assert table.loc[user, f"{name}_log_loss"] == pytest.approx(
            -(p * np.log(p) + (1 - p) * np.log(1 - p)).mean(), rel=1e-4
        )
    np.testing.assert_allclose(table.variance, table.ideal_variance, rtol=1e-3)


def test_popularity_has_the_least_reach_and_no_probabilities(world, held_out, task):
    popular, personal = (
        score_users(fitted(task, name), world.log, held_out, [5]).table for name in ("popularity", "recrec-i")
    )
    assert popular.popularity_at_10.mean() > max(0.95, personal.popularity_at_10.mean())
    assert 10 / 300 <= popular.coverage_at_10[0] < personal.coverage_at_10[0]
    assert "preference_log_loss" not in popular
    assert "preference_log_loss" in personal
    assert "exposure_log_loss" not in personal  # it needs the truth


def test_the_exposure_analysis_adds_up(world, task):
    table = analyse_exposure(world.log, [fitted(task, "recrec-f")])
    by_popularity = table.query("activity == 0 and popularity > 0").pivot(
        index="popularity", columns="measure", values="mean"
    )
    np.testing.assert_allclose(by_popularity.drop(columns="exposure").sum(axis=1), 1, atol=1e-5)
    assert by_popularity.clicked.mean() == pytest.approx(len(task.clicks) / (600 * 300))
    assert by_popularity.clicked.is_monotonic_increasing
    np.testing.assert_allclose(
        table.query("activity > 0").groupby("popularity")["mean"].mean(), by_popularity.exposure, atol=1e-5
    )


def test_a_sweep_finds_the_planted_dimension(task):
    choices = fitted(task, "recrec-i", epochs=30).choices
    table = vary_setting(models[choices.model], task, choices, "dimension", [1, 8], 1).query(
        "protocol == 'holdout' and metric == 'ndcg_at_5'"
    )
    assert table.change.tolist() == pytest.approx([0, table["mean"].diff().iloc[1]])
    assert table.change_low.iloc[1] > 0
