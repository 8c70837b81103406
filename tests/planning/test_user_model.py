import math

import numpy as np
import pytest
import torch
from torch.nn.functional import logsigmoid

from recause.data.log import Log, log_rows, vocabulary
from recause.data.world import WorldConfig, generate_world
from recause.planning.overexposure import Timeline, measure_repetition
from recause.planning.users.deepfm import DeepFM
from recause.planning.users.fitting import fit_user_model
from recause.planning.users.model import UserModelConfig
from recause.planning.users.objectives import STATIC, DiscountedBPR
from recause.planning.users.recovery import check_fit
from recause.planning.users.uncertainty import Rows, fit_regression


def plain_repetition(log, decay, gap):
    rows, tags = list(log.rows.itertuples()), [set(item_tags) for item_tags in log.items.tags]
    total = np.zeros(len(rows))
    for user in range(len(log.users)):
        session = []
        for row in sorted((row for row in rows if row.user == user and not math.isnan(row.time)), key=lambda r: r.time):
            if session and row.time - session[-1].time > gap:
                session = []
            for earlier in session:
                ours, theirs = tags[row.item], tags[earlier.item]
                similarity = 1 if row.item == earlier.item else len(ours & theirs) / max(1, len(ours | theirs))
                if similarity:
                    total[row.Index] += math.exp(-max(row.time - earlier.time, 1) / (decay * similarity))
            session.append(row)
    return total


@pytest.mark.parametrize("seed", range(3))
def test_repetition_matches_a_plain_loop(seed):
    rng = np.random.default_rng(seed)
    time = np.where(rng.random(300) < 0.1, np.nan, 1.6e9 + rng.integers(3000, size=300))
    tags = [[str(tag) for tag in np.flatnonzero(rng.random(12) < 0.15)] for _ in range(15)]
    rows = log_rows(rng.integers(3, size=300), rng.integers(15, size=300), True, 1, time)
    log = Log(rows=rows, users=vocabulary(range(3)), items=vocabulary(range(15), tags))
    expected = np.column_stack([plain_repetition(log, decay, 90) for decay in (5, 40)])
    np.testing.assert_allclose(Timeline(log, 90).repetition([5, 40]), expected, atol=1e-4)


def test_recovers_what_was_planted(world, user_models):
    causal, plain = (check_fit(user_models[kind], world.truth, seed=0).measures for kind in ("causal", "plain"))
    assert causal["sensitivity_rank_correlation"] > 0.6
    assert causal["unendurableness_rank_correlation"] > 0.5
    assert causal["decay_seconds"] == pytest.approx(120, rel=0.25)
    assert causal["interest_correlation"] > plain["interest_correlation"] + 0.03


@pytest.mark.parametrize("planted", [45, 400])
def test_the_decay_is_learned_and_not_left_at_its_start(planted):
    log = generate_world(WorldConfig(seed=8, users=400, items=200, decay_seconds=planted)).log
    model = fit_user_model(log, UserModelConfig(), measure_repetition(log, 1800), kind="causal", seed=0)
    assert model.decay_seconds == pytest.approx(planted, rel=0.35)


def test_validation_prefers_squared_error_to_the_slides_loss(world, repetition, user_models):
    bpr = fit_user_model(world.log, UserModelConfig(loss="bpr"), repetition, kind="causal", seed=0)
    assert user_models["causal"].validation_rmse < bpr.validation_rmse < 1.02 * world.log.rows.reward.std()


def test_recrec_can_supply_the_interest(world, repetition):
    model = fit_user_model(world.log, UserModelConfig(), repetition, kind="recrec", seed=0)
    measures = check_fit(model, world.truth, seed=0).measures
    assert measures["interest_correlation"] > 0.5
    assert measures["sensitivity_rank_correlation"] > 0.6


def test_row_order_is_never_taken_as_time(world):
    log, config = world.log.with_rows(world.log.rows.assign(time=np.nan)), UserModelConfig(epochs=1)
    causal, plain = (
        fit_user_model(log, config, measure_repetition(log, 1800), kind=kind, seed=0) for kind in ("causal", "plain")
    )
    assert causal.fatigue is None
    assert torch.equal(causal.interest, plain.interest)


def test_deepfm_has_every_pairwise_product():
    model = DeepFM(torch.eye(3, dtype=torch.bool), torch.ones(4, 2, dtype=torch.bool), 5, 8)
    sides = ((model.users, 2), (model.items, 1))
    fields = torch.stack([field for side, at in sides for field in (side.by_id[at], side.tags[at] @ side.by_tag)])
    vectors = fields[:, :-1]
    deep = model.last(model.middle(model.first(vectors.flatten()).relu()).relu())[0]
    expected = fields[:, -1].sum() + (vectors @ vectors.T).triu(1).sum() + deep
    for count in (1, 9):
        torch.testing.assert_close(model(torch.full((count,), 2), torch.full((count,), 1))[0], expected)
    torch.testing.assert_close(model.frozen().table(torch.arange(3), torch.arange(4))[2, 1], expected)


@pytest.mark.parametrize("kind", [*STATIC, "bpr"])
def test_each_loss_is_its_formula(world, kind):
    log, every = world.log, torch.arange(len(world.log.rows))
    network = DeepFM(torch.zeros(600, 0, dtype=torch.bool), torch.zeros(300, 0, dtype=torch.bool), 8, 4)
    objective = STATIC.get(kind, DiscountedBPR)(log, every, network, None, UserModelConfig(dimension=4))
    user, item, other, reward = objective.user, objective.item, objective.negative, objective.reward
    assert np.isin(user.long() * 300 + other, log.pair_keys()).mean() < 0.001
    positive, negative = (reward.mean() + reward.std() * network(user, which) for which in (item, other))
    counts, bpr = torch.bincount(item, minlength=300), -logsigmoid(positive - negative)
    both = (positive - reward) ** 2 + bpr
    if kind == "pd":
        time = log.rows.time.to_numpy()
        period = np.minimum((5 * (time - time.min()) / np.ptp(time)).astype(int), 4)
        share = np.bincount(period * 300 + item.numpy())[period * 300 + item.numpy()] / np.bincount(period)[period]
        expected = ((positive * torch.tensor(share) ** 0.1 - reward) ** 2 + bpr).mean().float()
    elif kind == "dice":
        interest, conformity = (objective._halves(user, item) - objective._halves(user, other)).T
        sign = torch.where(counts[item] > counts[other], 1, -1)
        expected = (both - logsigmoid(sign * conformity) - (sign < 0) * logsigmoid(interest)).mean()
    else:
        weights = 1 / counts[item]
        expected = {"bpr": bpr.mean(), "deepfm": both.mean(), "ips": both @ weights / weights.sum()}[kind]
    torch.testing.assert_close(objective(every) * reward.var(), expected, rtol=1e-3, atol=1e-4)


def test_uncertainty_finds_the_planted_noise_and_posterior():
    generator = torch.Generator().manual_seed(0)
    features = torch.randn(200, 3, generator=generator)
    tastes = torch.randn(500, 3, generator=generator) * torch.tensor([0.5, 0.3, 0.2])
    user, item = (torch.rand(500, 200, generator=generator) < 0.1).nonzero().T
    errors = (tastes[user] * features[item]).sum(1) + torch.randn(len(user), generator=generator)
    rows, users = Rows.of(500, user, item, errors), torch.arange(500)
    regression = fit_regression(features, torch.zeros(3, dtype=torch.bool), torch.zeros(200), rows, users, errors)
    _, uncertainty = regression.posterior(users[:1], torch.arange(200))
    scaled, roots, noise = uncertainty.features, uncertainty.roots, uncertainty.noise
    seen = features[item[user == 0]]
    expected = features @ torch.linalg.inv(seen.T @ seen + torch.diag(torch.tensor([0.5, 0.3, 0.2]) ** -2)) @ features.T
    assert noise.mean() == pytest.approx(1, rel=0.1)
    assert (scaled @ roots[0]).square().sum(1).mean() == pytest.approx(expected.diagonal().mean().item(), rel=0.2)
