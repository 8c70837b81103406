from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recause.errors import RecauseError
from recause.evaluation.metrics import ranking_metrics


@pytest.mark.filterwarnings("ignore")
def test_agrees_with_ranx(ranx):
    rng = np.random.default_rng(0)
    user, relevant, score = rng.integers(60, size=500), rng.random(500) < 0.25, rng.normal(size=500)
    users, values = ranking_metrics(user, relevant, score, [1, 5, 50])
    assert set(users) == set(user[relevant])
    qrels = {f"{u:02}": {str(row): 1 for row in np.flatnonzero(relevant & (user == u))} for u in users}
    run = {f"{u:02}": {str(row): score[row] for row in np.flatnonzero(user == u)} for u in users}
    names = [f"{metric}@{k}" for metric in ("ndcg", "map", "recall") for k in (1, 5, 50)]
    for name, expected in ranx.evaluate(ranx.Qrels(qrels), ranx.Run(run), names, return_mean=False).items():
        np.testing.assert_allclose(values[name.replace("@", "_at_")], expected)


@pytest.mark.parametrize("seed", range(8))
def test_ties_earn_their_mean_over_all_orders(seed):
    rng = np.random.default_rng(seed)
    relevant, score = rng.permutation([True] * 3 + [False] * 3), rng.choice([-1.0, -0.0, 0.0, 2.0], 6)
    _, tied = ranking_metrics(np.zeros(6, int), relevant, score, [3])
    broken = score + 0.01 * np.array(list(permutations(range(6))))
    _, each = ranking_metrics(np.arange(720).repeat(6), np.tile(relevant, 720), broken.ravel(), [3])
    assert {name: value[0] for name, value in tied.items()} == pytest.approx({n: v.mean() for n, v in each.items()})


def test_the_papers_map_divides_by_k():
    _, values = ranking_metrics(np.zeros(3, int), np.array([True, False, True]), np.array([3.0, 2, 1]), [5])
    assert values["map_paper_at_5"] == pytest.approx((1 + 2 / 3) / 5)


def test_nan_scores_are_an_error():
    with pytest.raises(RecauseError, match="NaN"):
        ranking_metrics(np.array([0]), np.array([True]), np.array([np.nan]), [1])


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.booleans(), st.integers(-2, 2)), min_size=1, max_size=25), st.randoms())
def test_metrics_depend_only_on_the_order_of_scores_and_peak_at_the_truth(rows, random):
    def measure(rows, score=lambda relevant, score: score):
        user, relevant, given = np.array(rows).T
        return ranking_metrics(user, relevant.astype(bool), score(relevant, given), [3])[1]

    values, best = measure(rows), measure(rows, lambda relevant, _: relevant)
    stretched = measure(random.sample(rows, len(rows)), lambda _, score: np.exp(score))
    for name, per_user in values.items():
        assert per_user == pytest.approx(stretched[name])
        assert ((per_user >= 0) & (per_user <= best[name] + 1e-9)).all()
    assert best["ndcg_at_3"] == pytest.approx(1)
