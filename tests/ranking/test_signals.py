"""The contract that every signal keeps, and each one's arithmetic against a plain version."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from recause.data.user_log.frames import log_from_frame, with_features
from recause.data.user_log.roles import Columns
from recause.ranking.two_stage import Signals
from recause.signals import signals
from recause.signals.core.events import Clock, Events
from recause.signals.core.histories import Histories
from recause.signals.core.scores import Candidates, Proposals
from recause.signals.core.signal import Past
from recause.training.two_stage import in_order, past_of

every_signal = pytest.mark.parametrize("name", signals.all)


@pytest.fixture(scope="module")
def past(shop, titles):
    rng = np.random.default_rng(0)
    rows = shop.assign(event=rng.choice(["view", "buy", "skip", "dislike"], len(shop), p=[0.7, 0.2, 0.07, 0.03]))
    features = titles.assign(vector=list(rng.normal(size=(len(titles), 5))))
    log = with_features(log_from_frame(rows, Columns(time="when", event="event")), "item", features, "item")
    return past_of(in_order(log), None, 0)


@pytest.fixture(scope="module")
def fitted(past):
    return Signals.fit(past)


def tables(signal, events):
    every = Candidates(np.tile(np.arange(events.shape[1]), (events.shape[0], 1)), events.shape[1])
    return {
        key: np.broadcast_to(part.at(every), events.shape) for key, part in signal.scores(Histories(events)).items()
    }


@every_signal
def test_its_proposals_are_the_top_of_its_scores(name, fitted, past):
    events = past.events.of_users(np.array([3, -1, 7, 8]))
    hidden = np.random.default_rng(0).random(events.shape) < 0.3
    for key, scores in fitted.by_name[name].scores(Histories(events)).items():
        table = tables(fitted.by_name[name], events)[key]
        assert np.isfinite(table).all()
        if isinstance(scores, Proposals):
            values, items = scores.best(3, hidden)
            for user, (mine, chosen) in enumerate(zip(values, items, strict=True)):
                found = mine > -np.inf
                assert not hidden[user, chosen[found]].any()
                np.testing.assert_allclose(mine[found], table[user, chosen[found]], rtol=1e-4, atol=1e-6)
                best = np.sort(table[user, ~hidden[user] & (past.events.clicks.per_item > 0)])[::-1][:3]
                assert (mine[found] >= best[: found.sum()] - 1e-5).all() and found.sum() >= (best > 0).sum()


@every_signal
def test_a_users_scores_do_not_depend_on_the_batch_or_on_being_stored(name, fitted, past, tmp_path):
    fitted.write(tmp_path / "signals")
    alone = tables(Signals.read(tmp_path / "signals").by_name[name], past.events.of_users(np.array([7])))
    for key, table in tables(fitted.by_name[name], past.events.of_users(np.arange(20))).items():
        np.testing.assert_allclose(alone.get(key, 0 * table)[0], table[7], rtol=1e-3, atol=1e-5)


@every_signal
def test_it_fits_on_a_single_row(name, past):
    signal = signals[name].fit(replace(past, events=past.events.clicks[:1]))
    assert all(np.isfinite(table).all() for table in tables(signal, past.events.of_users(np.arange(3))).values())


@pytest.mark.parametrize(
    ("columns", "expected"),
    [({}, set()), ({"order": "when"}, {"neighbours", "transitions", "repeats"}), ({"weight": "size"}, {"feedback"})],
)
def test_signals_drop_out_where_the_log_cannot_feed_them(shop, columns, expected):
    log = in_order(log_from_frame(shop.assign(size=shop.index % 3 + 1), Columns(**columns)))
    always = {"trend", "history", "regression", "factors"}
    assert set(Signals.fit(past_of(log, None, 0)).by_name) == always | expected


def ordered(*sequences, times=None):
    user = np.repeat(np.arange(len(sequences), dtype=np.int32), list(map(len, sequences)))
    item = np.concatenate(sequences).astype(np.int32)
    time = np.arange(len(user), dtype=float) if times is None else np.array(times, float)
    events = Events(
        user, item, time, np.ones(len(user), np.float32), (len(sequences), item.max() + 1), Clock(kind="order")
    )
    return Past(events.sorted(), None, 0)


def test_transitions_equal_a_plain_count():
    sequences = np.random.default_rng(0).integers(12, size=(5, 15))
    counts = np.zeros((12, 12))
    for items in sequences:
        for first, second in zip(*np.triu_indices(15, 1), strict=True):
            if second - first <= 10 and items[first] != items[second]:
                counts[items[first], items[second]] += 1 / (second - first)
                counts[items[second], items[first]] += 0.4 / (second - first)
    sums = counts.sum(1) + 3
    links = signals["transitions"].fit(ordered(*sequences)).links.matrix.toarray()
    np.testing.assert_allclose(links, counts / sums[:, None] ** 0.7 / sums**0.1, rtol=1e-5)


def test_rows_at_one_time_have_no_direction():
    links = signals["transitions"].fit(ordered([0, 1], [2, 3], times=[5, 5, 1, 2])).links.matrix
    assert links[0, 1] == links[1, 0] and links[2, 3] > 2 * links[3, 2]


def test_neighbours_equal_a_dense_walk_and_regression_a_ridge_fit():
    clicked = np.random.default_rng(0).random((30, 9)) < 0.5
    past, by_user, by_item = ordered(*map(np.flatnonzero, clicked)), clicked.sum(1, keepdims=True), clicked.sum(0)
    walk = (clicked / (by_item + 15)).T @ (clicked / (by_user + 2) ** 0.7 / by_item**0.4)
    np.testing.assert_allclose(
        signals["neighbours"].fit(past).links.matrix.toarray(), walk * (1 - np.eye(9)), rtol=1e-5
    )

    design = clicked * (by_user + 5.0) ** -0.25
    design /= np.sqrt(np.mean(design[clicked] ** 2))
    others, target = design[:, 1:], design[:, 0]
    ridge = np.linalg.solve(others.T @ others + np.diag(0.4 * (others**2).sum(0) + 250), others.T @ target)
    np.testing.assert_allclose(signals["regression"].fit(past).weights[:, 0], [0, *ridge], rtol=1e-4)


def test_distinct_pairs_and_later_rows_equal_plain_loops():
    rng = np.random.default_rng(0)
    events = ordered(*rng.integers(5, size=(6, 12)), times=rng.integers(6, size=72)).events
    rows = list(zip(events.user, events.item, events.time, strict=True))
    assert events.later_rows.tolist() == [sum(u == user and t > time for u, _, t in rows) for user, _, time in rows]
    latest = {(user, item): time for user, item, time in sorted(rows)}
    distinct = events.distinct
    assert Counter(zip(distinct.user, distinct.item, distinct.time, strict=True)) == {
        (*pair, time): 1 for pair, time in latest.items()
    }
