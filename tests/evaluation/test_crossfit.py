import numpy as np
import pytest

from recause.errors import RecauseError
from recause.evaluation.crossfit import SearchConfig, choose_settings, cross_fit, pair_scores, score_users
from recause.evaluation.ranking import ranking_metrics
from recause.evaluation.search import Trials, search
from recause.evaluation.space import SearchSpace
from recause.models import models

MODEL, GIVEN, CONFIG = models["recrec-i"], {"dimension": [4, 8], "epochs": [4, 12]}, SearchConfig(trials=10)


def chosen(choices, fold):
    return choices.settings[choices.by_fold["holdout"][fold]]


def test_a_folds_own_labels_never_move_its_choice(clicks, held_out):
    honest = choose_settings(MODEL, clicks, held_out, GIVEN, CONFIG)
    flipped = {
        protocol: rows.assign(click=rows.click ^ (held_out.fold[rows.user] != 0))
        for protocol, rows in held_out.rows.items()
    }
    only_own = {
        protocol: rows.assign(click=rows.click ^ (held_out.fold[rows.user] == 0))
        for protocol, rows in held_out.rows.items()
    }
    others_changed, own_changed = (
        choose_settings(MODEL, clicks, held_out.model_copy(update={"rows": rows}), GIVEN, CONFIG)
        for rows in (flipped, only_own)
    )
    assert chosen(own_changed, 0) == chosen(honest, 0)
    assert chosen(others_changed, 0) != chosen(honest, 0)


def test_each_user_is_scored_by_their_folds_choice(clicks, held_out):
    choices = choose_settings(MODEL, clicks, held_out, GIVEN, SearchConfig(trials=1))
    settings = [MODEL.config(epochs=epochs).model_dump() for epochs in (1, 20)]
    by_fold = {"holdout": [0, 1, 1, 0, 1], "paper": [0] * 5}
    fit = cross_fit(MODEL, clicks, held_out, choices.model_copy(update={"settings": settings, "by_fold": by_fold}), 4)
    table = score_users(fit, held_out, [5]).table.query("protocol == 'holdout'")
    rows = held_out.rows["holdout"]
    for fold, index in enumerate(by_fold["holdout"]):
        scores = pair_scores(MODEL.fit(clicks, MODEL.config(**settings[index]), 4), rows)
        users, values = ranking_metrics(rows.user.to_numpy(), rows.click.to_numpy(), scores, [5])
        own = held_out.fold[users] == fold
        np.testing.assert_allclose(table.ndcg_at_5[own], values["ndcg_at_5"][own])


@pytest.mark.parametrize("name", ["recrec-f", "mf", "wmf"])
def test_every_model_gets_the_same_budget(name, clicks):
    trials = Trials(SearchSpace(models[name], {"epochs": 1}), clicks, 0, lambda scorer: np.zeros(1))
    search(trials, 6)
    assert len(trials.all) == 6


def test_a_diverging_candidate_drops_out_but_not_all_may(clicks):
    def best(rates):
        space = SearchSpace(MODEL, {"learning_rate": rates, "epochs": 5})
        return search(Trials(space, clicks, 0, lambda scorer: np.zeros(1)), 6)[0]

    assert best([1e30, 0.4]).settings["learning_rate"] == 0.4
    with pytest.raises(RecauseError, match="diverged"):
        best([1e30])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"dimention": 8}, "Did you mean 'dimension'"),
        ({"dimension": [8, 0]}, "dimension: .* not 0"),
        ({"dimension": []}, "empty"),
        ({"alpha": {"low": 0.1, "high": 5}}, "alpha: .* less than or equal to 1"),
        ({"alpha": {"low": 0.5, "high": 0.1}}, "greater than low"),
    ],
)
def test_bad_settings_are_named(given, message):
    with pytest.raises(RecauseError, match=message):
        SearchSpace(MODEL, given)
