import numpy as np
import pandas as pd
import pytest
import torch

from recause.data.future import NoFutureError, hold_out_future, split_future
from recause.data.timed_world import TimedWorldConfig, generate_timed_world
from recause.data.user_log.frames import Columns, Origin
from recause.errors import UnsuitedError
from recause.experiments.crossfit import cross_fit
from recause.experiments.scoring import score_users
from recause.models import models
from recause.pipelines.evaluate.nodes import export_timed
from recause.pipelines.ingest.nodes import hold_out_user_log
from recause.search.sobol import choose_settings
from recause.search.task import SearchTask

LOG = generate_timed_world(TimedWorldConfig(seed=5, users=200, items=200, rows=3000))


def fitted(name, log=LOG):
    task = SearchTask(log, hold_out_future(log), "ndcg_at_10")
    return task, cross_fit(models[name], task, choose_settings(models[name], task, {}, 2), 0)


def test_equal_times_stay_together_and_missing_ones_are_trained_on():
    rows = LOG.rows.assign(time=(LOG.rows.time // 500_000).mask(LOG.rows.index == 2999))
    split = split_future(LOG.with_rows(rows))
    assert split.earlier.rows.time.max() < rows.time[split.later].min(skipna=False)
    assert 200 < len(split.later) <= 300 == len(split_future(LOG).later)


@pytest.mark.parametrize("protocol", ["future", "future_repeats"])
def test_metrics_are_those_of_a_plain_loop(protocol):
    task, fit = fitted("recrec-i")
    table, earlier = fit.scorers[fit.choices.by_fold[protocol][0]].table("click"), LOG.rows[:2700]
    expected = {}
    for user, later in LOG.rows[2700:].groupby("user"):
        own = set(earlier.item[earlier.user == user])
        allowed = set(earlier.item) - (own if protocol == "future" else set())
        if own and (truth := set(later.item) & allowed):
            order = table.rows(torch.tensor([user]))[0].argsort(descending=True).tolist()
            hits = np.isin([item for item in order if item in allowed][:10], list(truth))
            discount = 1 / np.log2(np.arange(10) + 2)
            expected[user] = hits @ discount / discount[: len(truth)].sum(), hits.sum() / len(truth)
    found = score_users(fit, LOG, task.held_out, [10]).table.query("protocol == @protocol")
    assert found.user.tolist() == list(expected)
    np.testing.assert_allclose(found[["ndcg_at_10", "recall_at_10"]], list(expected.values()))


def test_the_search_sees_no_test_row_and_the_final_fit_every_training_row():
    task, fit = fitted("trending")
    changed = LOG.rows.assign(item=LOG.rows.item.mask(LOG.rows.index >= 2700, LOG.rows.item[::-1].to_numpy()))
    assert fit.choices.trials.equals(fitted("trending", LOG.with_rows(changed))[1].choices.trials)
    assert task.clicks.log.rows.equals(LOG.rows[:2700])
    assert task._future_objective.clicks.log.rows.equals(LOG.rows[:2430])


def test_without_repeats_there_is_one_protocol_and_no_buy_again():
    log = LOG.with_rows(LOG.rows.drop_duplicates(["user", "item"]))
    assert list(hold_out_future(log).rows) == ["future"]
    with pytest.raises(UnsuitedError, match="repeats"):
        fitted("buy-again", log)


@pytest.mark.parametrize(("time", "cause"), [(np.nan, "needs times"), (1.0, "needs clicks before")])
def test_a_users_log_gets_future_if_it_can_and_else_logged(time, cause):
    origin, flat = Origin(columns=Columns()), LOG.with_rows(LOG.rows.assign(time=time))
    assert hold_out_user_log(LOG, origin, ["holdout"]).is_future
    assert "logged" in hold_out_user_log(LOG, origin, ["logged"]).rows
    assert "logged" in hold_out_user_log(flat, origin, ["holdout"]).rows
    with pytest.raises(NoFutureError, match=cause):
        hold_out_user_log(flat, origin, ["future"])


def test_ease_is_exported_although_an_item_has_no_row():
    log = LOG.with_rows(LOG.rows[LOG.rows.item != 0])
    board = pd.DataFrame({"protocol": ["future"], "model": "ease"})
    model = export_timed(log, board, fitted("ease", log)[1].choices)
    assert (model.settings["model"], len(model.recommend(k=3))) == ("ease", 3 * len(log.users))
