"""The protocol for a log without random rows."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from recause.data.log import Log, log_rows, vocabulary
from recause.data.splits import hold_out_logged, split_log
from recause.errors import RecauseError
from recause.evaluation.protocols import click_weights, rank_rows
from recause.models import models
from recause.models.core.clicks import Clicks
from recause.models.core.scorers import Factors, Scorer
from recause.search.sobol import choose_settings
from recause.search.task import SearchTask

ROW = st.tuples(st.integers(0, 3), st.integers(0, 14), st.booleans(), st.integers(0, 9))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(ROW, min_size=1, max_size=60), st.booleans(), st.randoms())
def test_a_split_parts_the_pairs_in_time_order_whatever_the_row_order(rows, timed, random):
    def split(rows):
        user, item, click, time = np.array(rows).T
        table = log_rows(user, item, click, click, time if timed else np.nan)
        log = Log(rows=table, users=vocabulary(range(4)), items=vocabulary(range(15)))
        training, *held = split_log(log, (0.2, 0.2), 1000, np.random.default_rng(0))
        return pd.concat([training.rows, *held], keys=range(3), names=["part", "row"]).reset_index("part")

    pairs = {row[:2] for row in rows}
    if len(pairs) == len({user for user, _ in pairs}):
        with pytest.raises(RecauseError, match="no tastes"):
            split(rows)
        return
    parts = split(rows)
    assert parts.equals(split(random.sample(rows, len(rows))))
    assert sorted(zip(parts.user, parts.item, strict=True)) == sorted(pairs)
    assert {tuple(row) for row in parts.loc[parts.click, ["user", "item"]].to_numpy()} == {
        row[:2] for row in rows if row[2]
    }
    for _, history in parts.groupby("user"):
        assert history.part.min() == 0
        assert not timed or history.sort_values(["part", "time"]).time.is_monotonic_increasing


def test_no_repeat_of_a_held_out_pair_is_trained_on(world):
    log = world.log.with_rows(pd.concat([world.log.rows, world.log.rows.assign(time=0.0).sample(500, random_state=0)]))
    held_out = hold_out_logged(log)
    for rows in (held_out.validation, held_out.rows["logged"]):
        assert held_out.training(log).rows.merge(rows, on=["user", "item"]).empty


def test_test_clicks_choose_nothing(world):
    held_out = hold_out_logged(world.log)
    other = held_out.model_copy(update={"rows": {name: table.assign(item=0) for name, table in held_out.rows.items()}})
    first, second = (
        choose_settings(models["recrec-i"], SearchTask(world.log, split, "ndcg_at_5"), {"dimension": 4, "epochs": 4}, 4)
        for split in (held_out, other)
    )
    assert first.trials.equals(second.trials)


@pytest.mark.filterwarnings("ignore")
def test_unweighted_metrics_agree_with_ranx_on_a_plain_sort(world, ranx):
    held_out = hold_out_logged(world.log)
    training, test = Clicks.from_log(held_out.training(world.log)), held_out.rows["logged"]
    scorer = models["recrec-i"].fit(training, models["recrec-i"].default_config(epochs=5), 0)
    users, values = rank_rows("logged", scorer, test, training, held_out.validation, [10])

    scores = (
        scorer.preference.rows(torch.arange(600)).sigmoid() * scorer.exposure.rows(torch.arange(600)).sigmoid()
    ).numpy()
    for earlier in (training.log.rows, held_out.validation):
        scores[earlier.user, earlier.item] = -1
    qrels = ranx.Qrels({str(user): dict.fromkeys(map(str, clicks.item), 1) for user, clicks in test.groupby("user")})
    run = ranx.Run({str(user): {str(item): float(score) for item, score in enumerate(scores[user])} for user in users})
    for name, expected in ranx.evaluate(qrels, run, ["ndcg@10", "recall@10"]).items():
        assert values[name.replace("@", "_at_")].mean() == pytest.approx(expected)


@pytest.mark.parametrize("impressions", [True, False])
def test_weights_take_away_the_credit_for_copying_the_old_system(world, impressions):
    log = world.log if impressions else world.log.with_rows(world.log.rows.query("click"))
    held_out = hold_out_logged(log)
    training, test = Clicks.from_log(held_out.training(log)), held_out.rows["logged"]

    def lead_of_exposure(protocol):
        tables = (
            Factors(users=torch.eye(600), items=torch.tensor(truth.T), scale="score")
            for truth in (world.truth.exposure, world.truth.preference)
        )
        exposure, preference = (
            rank_rows(protocol, Scorer(preference=table), test, training, held_out.validation, [20])[1]
            for table in tables
        )
        return exposure["recall_at_20"].mean() - preference["recall_at_20"].mean()

    assert lead_of_exposure("logged") > 0 > lead_of_exposure("logged_weighted")
    assert click_weights("logged_weighted", training, torch.tensor(test.item)).mean() == pytest.approx(1)
