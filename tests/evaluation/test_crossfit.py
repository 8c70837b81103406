import numpy as np
import pytest

from recause.data.splits import hold_out
from recause.errors import RecauseError
from recause.evaluation.metrics import ranking_metrics
from recause.evaluation.protocols import values_at
from recause.experiments.crossfit import cross_fit, rank_test_rows
from recause.models import models
from recause.search.sobol import choose_settings, sobol_search
from recause.search.space import SearchSpace
from recause.search.task import SearchTask
from recause.search.tpe import TuneConfig, choose_tuned, try_round
from recause.search.trials import Trial, Trials, Validation

MODEL, GIVEN = models["recrec-i"], {"dimension": [4, 8], "epochs": [4, 12]}


def built_in(task, trials=10):
    return choose_settings(MODEL, task, GIVEN, trials)


def optuna_rounds(task, trials=14, parts=1):
    rounds = []
    for numbers in TuneConfig(trials=trials).rounds:
        rounds += [try_round(MODEL, task, GIVEN, rounds, numbers, part, parts) for part in range(parts)]
    return rounds


def optuna_search(task, *arguments):
    return choose_tuned(MODEL, task, GIVEN, optuna_rounds(task, *arguments))


@pytest.fixture(scope="module")
def task(world):
    return SearchTask(world.log, hold_out(world.log, world.random_rows, ["holdout"]), "ndcg_at_5")


@pytest.mark.parametrize("choose", [built_in, optuna_search])
def test_a_folds_own_labels_never_move_its_choice(task, choose):
    def first_folds_choice(flipped_folds):
        rows = task.held_out.rows["holdout"]
        rows = rows.assign(click=rows.click ^ np.isin(task.held_out.fold[rows.user], flipped_folds))
        choices = choose(
            SearchTask(task.log, task.held_out.model_copy(update={"rows": {"holdout": rows}}), "ndcg_at_5")
        )
        return choices.settings[choices.by_fold["holdout"][0]]

    assert first_folds_choice([]) == first_folds_choice([0]) != first_folds_choice([1, 2, 3, 4])


def test_tuning_that_is_shared_out_fits_each_setting_once_and_chooses_the_same(task, monkeypatch):
    whole, rounds = optuna_search(task, 12), optuna_rounds(task, 12, parts=3)
    configs = [repr(config) for part in rounds for config in part.configs]
    assert all(part.configs for part in rounds[:4]) and len(set(configs)) == len(configs)
    monkeypatch.setattr(SearchTask, "objective", None)
    shared = choose_tuned(MODEL, task, GIVEN, rounds)
    assert shared.trials.equals(whole.trials)
    assert (shared.settings, shared.by_fold, shared.budget) == (whole.settings, whole.by_fold, "12 Optuna trials")


def test_later_rounds_close_in_on_a_planted_best_without_repeating_each_other(task, monkeypatch):
    def planted(trials, config):
        return [Trial(config.model_dump(), np.full(5, -abs(np.log(config.regularization / 0.6)) / 10))]

    monkeypatch.setattr(Trials, "of", planted)
    monkeypatch.setattr(SearchTask, "choosers", 1)
    first, *_, last = ([config["regularization"] for config in part.configs] for part in optuna_rounds(task, 40))
    errors = [np.median(np.abs(np.log(np.divide(tried, 0.6)))) for tried in (first, last)]
    assert errors[1] < errors[0] / 2 and len(set(last)) > 5


def test_each_user_is_scored_by_their_folds_choice(task):
    settings = [MODEL.config(epochs=epochs).model_dump() for epochs in (1, 20)]
    by_fold, held_out = [0, 1, 1, 0, 1], task.held_out
    choices = built_in(task, 1).model_copy(update={"settings": settings, "by_fold": {"holdout": by_fold}})
    table = rank_test_rows(cross_fit(MODEL, task, choices, 4), task, [5]).table
    rows = held_out.rows["holdout"]
    for fold, index in enumerate(by_fold):
        scores = values_at(MODEL.fit(task.clicks, MODEL.config(**settings[index]), 4).preference, rows)
        users, values = ranking_metrics(rows.user.to_numpy(), rows.click.to_numpy(), scores, [5])
        in_fold = held_out.fold[users] == fold
        np.testing.assert_allclose(table.ndcg_at_5[in_fold], values["ndcg_at_5"][in_fold])


def test_semi_synthetic_chooses_on_held_out_clicks_and_never_on_test_rows(world):
    log = world.log.with_rows(world.log.rows[world.log.rows.click])
    flipped = log.with_rows(world.random_rows.rows.assign(click=~world.random_rows.rows.click))
    honest, other = (
        SearchTask(log, hold_out(log, rows, ["semi_synthetic"]), "ndcg_at_5") for rows in (world.random_rows, flipped)
    )
    assert len(honest.clicks) == pytest.approx(0.9 * len(log.rows), abs=1)
    assert built_in(honest).trials.equals(built_in(other).trials)


@pytest.mark.parametrize("name", ["recrec-f", "mf", "wmf"])
def test_every_model_gets_the_same_budget(name, clicks):
    trials = Trials(models[name], [Validation(clicks, lambda scorer: np.zeros(1))], 0)
    sobol_search(trials, SearchSpace(models[name], {"epochs": 1}), 6)
    assert len(trials.all) == 6


def test_a_diverging_candidate_drops_out_but_not_all_may(clicks):
    def best(rates):
        space = SearchSpace(MODEL, {"learning_rate": rates, "epochs": 5})
        return sobol_search(Trials(MODEL, [Validation(clicks, lambda scorer: np.zeros(1))], 0), space, 6)[0]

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
