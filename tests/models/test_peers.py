"""The models that read times, against plain versions, and the tables that score any history."""

import numpy as np
import pytest
import torch

from recause import devices
from recause.data.log import Log, log_rows, vocabulary
from recause.models import models
from recause.models.core.clicks import Clicks
from recause.models.core.pairs import Pairs
from recause.models.core.scorers import Scorer

from pretend_gpu import PretendGPU

USERS, ITEMS = 30, 20
USER, ITEM, TIME, WEIGHT = np.random.default_rng(0).integers([USERS, ITEMS, 41, 5], size=(250, 4)).T
ROWS = log_rows(USER, ITEM, True, 1, TIME)
Y = np.zeros((USERS, ITEMS))
Y[USER, ITEM] = 1
HISTORY_MODELS = [("ease", {}), ("ease", {"most_items": 8}), ("walk", {}), ("buy-again", {})]


def clicks_of(rows):
    return Clicks.from_log(Log(rows=rows, users=vocabulary(range(USERS)), items=vocabulary(range(ITEMS))))


def fitted(name, rows=ROWS, **settings):
    return models[name].fit(clicks_of(rows), models[name].config(**settings), 0).preference


def scores(table, users=USERS):
    return table.rows(torch.arange(users)).numpy(force=True)


def by_pair(values, merge):
    table = np.zeros((USERS, ITEMS))
    for user, item, value in zip(USER, ITEM, values, strict=True):
        table[user, item] = merge([table[user, item], value])
    return table


def decay(half_life):
    return 0.5 ** ((40 - TIME) / (40 * half_life))


def test_trending_sums_decayed_clicks_and_without_times_counts_them():
    for rows, weights in ((ROWS, decay(0.1)), (ROWS.assign(time=np.nan), np.ones(250))):
        expected = np.bincount(ITEM, weights) / weights.sum()
        np.testing.assert_allclose(scores(fitted("trending", rows, half_life=0.1))[0], expected, rtol=1e-5)


def test_a_missing_time_counts_as_the_oldest():
    gaps = ROWS.assign(time=ROWS.time.mask(ROWS.index == np.argmin(TIME)))
    assert np.array_equal(scores(fitted("trending", gaps)), scores(fitted("trending")))


def test_buy_again_sorts_by_own_counts_and_then_by_trend():
    found = scores(fitted("buy-again", half_life=0.3, trend_half_life=0.1))
    for own, row in zip(by_pair(decay(0.3), sum), found, strict=True):
        assert row.argsort().tolist() == np.lexsort((np.bincount(ITEM, decay(0.1)), own)).tolist()


@pytest.mark.parametrize("neighbours", [3, 200])
@pytest.mark.parametrize("column", ["time", "order"])
def test_walk_is_rp3_beta_from_a_history_whose_later_items_count_more(neighbours, column):
    links = (Y / Y.sum(0)).T @ (Y / Y.sum(1, keepdims=True)) / Y.sum(0) ** 0.4 * (1 - np.eye(ITEMS))
    links *= links >= np.sort(links)[:, -min(neighbours, ITEMS), None]
    last = by_pair(TIME + 1, max)
    expected = (Y * 0.5 ** ((last[:, None] > last[:, :, None]).sum(2) / 2)) @ links
    rows = ROWS.assign(time=np.nan).assign(**{column: ROWS.time})
    found = scores(fitted("walk", rows, half_life_items=2, neighbours=neighbours))
    np.testing.assert_allclose(found.clip(0), expected, atol=1e-6)


def test_walk_links_only_the_latest_items_of_a_long_history():
    links = fitted("walk", log_rows([0] * ITEMS, range(ITEMS), True, 1, range(ITEMS)), longest_history=3).links
    assert set(links.items) == {17, 18, 19} and len(links.items) == 6


def test_an_epoch_of_als_solves_hus_least_squares_with_decay_and_weights():
    clicks, model = clicks_of(ROWS.assign(weight=(1 + WEIGHT).astype("float32"))), models["als"]
    config = model.config(dimension=3, solver_steps=6, epochs=2, regularization=0.1, confidence=5, half_life=0.5)
    first, second = (epoch.scorer().preference for epoch in model.train(clicks, config, 0))
    strength = by_pair(decay(0.5), max) * by_pair(1 + WEIGHT, max)
    confidence, ridge = 1 + 5 * strength / strength[Y > 0].mean(), 0.1 * 6 * clicks.noise * np.eye(3)

    def solve(weights, targets, other):
        pairs = zip(weights, targets, strict=True)
        return np.array([np.linalg.solve((c * other.T) @ other + ridge, (c * y) @ other) for c, y in pairs])

    users = solve(confidence, Y, first.items.double().numpy())
    np.testing.assert_allclose(scores(second), users @ solve(confidence.T, Y.T, users).T, atol=1e-4)


def test_past_most_items_ease_regresses_the_commonest_and_ranks_the_rest_below_by_popularity():
    order = np.argsort(-Y.sum(0), kind="stable")
    common, rest = np.sort(order[:8]), order[8:]
    found = scores(fitted("ease", most_items=8))
    alone = models["ease"].fit(Clicks(*np.nonzero(Y[:, common]), (USERS, 8)), models["ease"].config(), 0)
    np.testing.assert_allclose(found[:, common], scores(alone.preference), atol=1e-6)
    assert (found[:, rest].max(1) < found[:, common].min(1)).all()
    assert (np.sign(np.diff(found[:, rest])) == np.sign(np.diff(Y.sum(0)[rest]))).all()


@pytest.mark.parametrize(("name", "settings"), HISTORY_MODELS)
def test_a_history_scores_as_the_user_who_had_it(name, settings):
    table = fitted(name, ROWS.assign(time=np.nan).drop_duplicates(), **settings)
    found = scores(table.with_histories(Pairs(USER, ITEM, (USERS + 1, ITEMS)).lists), USERS + 1)
    known = Y[:, slice(None) if getattr(table, "covered", None) is None else table.covered].any(1)
    np.testing.assert_allclose(found[:-1][known], scores(table)[known], atol=1e-6)
    if name != "ease":
        assert Y.sum(0)[found[-1].argmax()] == Y.sum(0).max()
    elif not settings:
        np.testing.assert_allclose(found[-1], found[:-1].mean(0), atol=1e-6)


@pytest.mark.parametrize(("name", "settings"), HISTORY_MODELS)
def test_a_widened_table_keeps_its_scores_on_any_device_and_when_saved(name, settings, tmp_path, monkeypatch):
    users, items, shape = 2 * np.arange(USERS) + 1, 2 * np.arange(ITEMS), (2 * USERS + 1, 2 * ITEMS)
    with PretendGPU(monkeypatch), devices.computing_on("cuda"):
        table = fitted(name, **settings)
        Scorer(preference=table.widened(torch.tensor(users), torch.tensor(items), shape)).write(tmp_path / "wide")
        wide = Scorer.read(tmp_path / "wide").preference
        found = scores(wide, shape[0])
        expected = scores(table.with_histories(table.clicked) if name == "ease" else table)
        fresh = scores(table.with_histories(table.clicked.empty((1, ITEMS))), 1)
        of_a_new_item = scores(wide.with_histories(Pairs(np.array([0]), np.array([1]), (1, shape[1])).lists), 1)
    np.testing.assert_allclose(found[users][:, items], expected, atol=1e-6)
    for row in (found[0], of_a_new_item[0]):
        np.testing.assert_allclose(row[items], fresh[0], atol=1e-6)
    assert (found[:, items + 1].max(1) < found[:, items].min(1)).all()
