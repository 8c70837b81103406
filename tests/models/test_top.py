import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from recause.models.core import top
from recause.models.core.pairs import Pairs
from recause.models.core.scorers import Factors


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.integers(0, 999),
    st.sampled_from([1, 3, 70, 900]),
    st.sampled_from([1, 4, 30]),
    st.sampled_from([0, 0.5, 0.99]),
    st.booleans(),
)
def test_the_best_items_are_those_of_a_plain_sort(seed, n_items, k, barred_share, pruned):
    rng = np.random.default_rng(seed)
    users = np.column_stack([rng.normal(size=(100, seed % 4)) * rng.lognormal(size=(100, 1)), np.ones(100)])
    items = rng.normal(size=(n_items, users.shape[1])) * rng.lognormal(size=(n_items, 1))
    table = Factors(users=torch.tensor(users).float(), items=torch.tensor(items).float())
    seen, barred = (
        rng.random((100, n_items)) < rng.random((100, 1)) ** 3,
        np.flatnonzero(rng.random(n_items) < barred_share),
    )
    asked = rng.integers(100, size=80)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(top, "_FEWEST_SCORES_TO_PRUNE", 0 if pruned else 1e99)
        patch.setattr(top, "_SCORES_PER_BLOCK", 5000)
        best = top.best_items(
            table, torch.tensor(asked), k, Pairs(*np.nonzero(seen), seen.shape).lists, torch.tensor(barred)
        )

    scores = np.where(seen, -np.inf, users @ items.T)
    scores[:, barred] = -np.inf
    expected = [[item for item in np.argsort(-row)[:k] if row[item] > -np.inf] for row in scores[asked]]
    assert [best.item[best.row == row].tolist() for row in range(80)] == expected
    np.testing.assert_allclose(best.value, scores[asked[best.row], best.item], rtol=1e-4, atol=1e-5)


def test_lists_know_what_they_contain():
    inside = np.random.default_rng(0).random((30, 70)) < np.linspace(0, 1, 30)[:, None]
    user, item = map(torch.tensor, np.nonzero(np.ones_like(inside)))
    assert Pairs(*np.nonzero(inside), inside.shape).lists.contains(user, item).tolist() == inside.flatten().tolist()
