"""What every registered model must do."""

import numpy as np
import pytest
import torch

from recause.data.log import Log, log_rows, vocabulary
from recause.evaluation.metrics import ranking_metrics
from recause.evaluation.protocols import values_at
from recause.models import models
from recause.models.core.clicks import Clicks
from recause.models.core.model import DivergedError

every_model = pytest.mark.parametrize("model", models.all.values(), ids=list(models.all))


def logged(user, item, shape):
    """With one more row that is no click, and tags that say nothing, for the models that use those."""
    users, items = (
        vocabulary(range(shape[0])),
        vocabulary(range(shape[1]), [[str(item % 3)] for item in range(shape[1])]),
    )
    users["tags"] = [["all"]] * shape[0]
    rows = log_rows(
        np.append(user, shape[0] - 1), np.append(item, shape[1] - 1), np.arange(len(user) + 1) < len(user), 1
    )
    return Clicks.from_log(Log(rows=rows, users=users, items=items))


@pytest.fixture(scope="module")
def two_camps():
    """Even users like even items, and odd users odd ones. Half of the likes are clicked."""
    liked = np.add.outer(np.arange(80), np.arange(60)) % 2 == 0
    clicked = liked & (np.random.default_rng(0).random(liked.shape) < 0.5)
    return logged(*np.nonzero(clicked), liked.shape), liked, clicked


def table(scorer, users=80):
    return scorer.preference.rows(torch.arange(users))


@every_model
def test_finds_the_unclicked_likes(model, two_camps):
    clicks, liked, clicked = two_camps
    scores = table(model.fit(clicks, model.default_config(), 0)).numpy()
    _, values = ranking_metrics(np.nonzero(~clicked)[0], liked[~clicked], scores[~clicked], [5])
    personal = model.name not in ("popularity", "trending", "buy-again")
    assert (values["ndcg_at_5"].mean() > 0.95) == personal


@every_model
def test_the_seed_decides_the_fit_and_global_state_is_left_alone(model, two_camps):
    state = torch.get_rng_state()
    first, again = (table(model.fit(two_camps[0], model.default_config(), 3)) for _ in range(2))
    assert torch.equal(first, again)
    assert torch.equal(state, torch.get_rng_state())


@every_model
def test_stopping_early_equals_asking_for_fewer_epochs(model, two_camps):
    if "epochs" not in model.config.model_fields:
        assert len(list(model.train(two_camps[0], model.default_config(), 0))) == 1
        return
    stops = [epoch.scorer() for epoch in model.train(two_camps[0], model.default_config(epochs=4), 0)]
    assert torch.equal(table(stops[1]), table(model.fit(two_camps[0], model.default_config(epochs=2), 0)))


@every_model
def test_pairs_rows_and_a_saved_copy_agree(model, two_camps, tmp_path):
    scorer = model.fit(two_camps[0], model.default_config(), 0)
    scorer.write(tmp_path / "scorer")
    user, item = torch.tensor([5, 0, 79, 5]), torch.tensor([1, 59, 3, 0])
    loaded = type(scorer).read(tmp_path / "scorer")
    torch.testing.assert_close(loaded.preference.at(user, item), table(scorer)[user, item])


@every_model
@pytest.mark.parametrize("shape", [(1, 1), (1, 4), (4, 1), (5, 6)])
def test_one_click_gives_finite_scores(model, shape):
    scorer = model.fit(logged(np.array([0]), np.array([0]), shape), model.default_config(), 0)
    assert table(scorer, shape[0]).isfinite().all()


@every_model
def test_items_that_nobody_clicked_do_not_lead(model, clicks):
    wider = logged(clicks.user.numpy(), clicks.item.numpy(), (600, 330))
    best = table(model.fit(wider, model.default_config(), 0), 600).topk(5).indices
    assert (best >= 300).float().mean() < 0.05


def test_divergence_is_an_error(two_camps):
    model = models["recrec-i"]
    with pytest.raises(DivergedError):
        model.fit(two_camps[0], model.default_config(learning_rate=1e30), 0)


@pytest.mark.parametrize("name", ["recrec-i", "recrec-f"])
def test_moments_rank_as_well_as_the_exact_sum(name, clicks, held_out):
    model, rows = models[name], held_out.rows["holdout"]

    def ndcg(summation, seed):
        scores = values_at(model.fit(clicks, model.config(dimension=8, summation=summation), seed).preference, rows)
        return ranking_metrics(rows.user.to_numpy(), rows.click.to_numpy(), scores, [5])[1]["ndcg_at_5"].mean()

    assert abs(np.mean([ndcg("moments", seed) - ndcg("exact", seed) for seed in range(3)])) < 0.005
