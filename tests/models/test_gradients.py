"""The closed-form gradients, against autograd on each loss written out over the whole table."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy, normalize, pad

from recause.data.log import Log, log_rows, vocabulary
from recause.models.cjmf import CJMFConfig, Debiased, Joint
from recause.models.core.clicks import Clicks
from recause.models.core.features import Features
from recause.models.core.heads import Gradient, Graph, Head, Pool
from recause.models.core.loop import loss_gradients
from recause.models.core.sums import exact_sum, moment_sum
from recause.models.mf import WMFConfig, weighted_loss
from recause.models.recrec import EMLoss, ImpressionLoss, LogisticLoss, ReCRecConfig
from recause.models.rel_mf import InversePropensity, RelMFConfig

USERS, ITEMS = 40, 25
Y = torch.rand(USERS, ITEMS, generator=torch.Generator().manual_seed(0)) < torch.linspace(0.02, 0.4, ITEMS)
CLICKS = Clicks(*np.nonzero(Y.numpy()), Y.shape)
POPULARITY = Y.sum(0).float()
EDGES = Y / (Y.sum(1, keepdim=True) * POPULARITY).sqrt().clamp_min(1)
GRAPH = torch.block_diag(EDGES.T, EDGES).roll(USERS, 0)


def make_heads(exposure, users=USERS, l2=0.0):
    generator = torch.Generator().manual_seed(1)

    def normal(*shape):
        return 0.5 * torch.randn(*shape, generator=generator)

    taste = normal(users, 4) + 0.2
    heads = [Head.of(taste, normal(ITEMS, 4), normal(ITEMS), None, l2, 3 * l2)]
    if exposure == "item":
        heads.append(Head.of(normal(users, 0), normal(ITEMS, 0), normal(ITEMS), None, 0))
    if exposure == "personal":
        heads.append(Head.of(normal(users, 2) + taste[:, :2], normal(ITEMS, 2), normal(ITEMS), normal(users), l2))
    return heads


def check(heads, loss, by_autograd, pairs=CLICKS):
    tables = [table.clone().requires_grad_() for head in heads for table in (head.tables.users, head.tables.items)]
    probabilities, penalty = [], 0
    for head, users, items in zip(heads, tables[::2], tables[1::2], strict=True):
        d = head.dimension
        user_bias, stacked = users[:, d + 1 :].sum(1, keepdim=True), torch.cat([users[:, :d], items[:, :d]])
        layers = range(head.graph.layers + 1 if head.graph else 1)
        stacked = sum(GRAPH.matrix_power(layer) @ stacked for layer in layers) / len(layers)
        probabilities.append((stacked[:USERS] @ stacked[USERS:].T + items[:, d] + user_bias).sigmoid())
        squares = users[:, :d].square().sum() + items[:, :d].square().sum() + user_bias.square().sum()
        penalty += head.l2 * squares / 2 + head.bias_l2 * items[:, d].var(correction=0) * ITEMS / 2
    expected = torch.autograd.grad(by_autograd(*probabilities).sum() + penalty, tables)
    total, _ = loss_gradients([head.logits() for head in heads], loss, pairs, "exact")
    for head, gradient in zip(heads, total, strict=True):
        head.finish(gradient)
    actual = [part for gradient in total for part in gradient]
    torch.testing.assert_close(actual, list(expected), atol=1e-4, rtol=1e-4)


def weights(ratio):
    return torch.where(Y, 1, ratio * Y.sum() / (~Y).sum())


@pytest.mark.parametrize("exposure", ["item", "personal"])
def test_without_alpha_em_ascends_the_likelihood_of_clicks(exposure):
    loss = EMLoss(CLICKS, ReCRecConfig(alpha=0, popularity_weight=0, nonclick_ratio=None))
    check(make_heads(exposure, l2=0.7), loss, lambda p, q: binary_cross_entropy(p * q, Y.float(), reduction="none"))


@pytest.mark.parametrize("exposure", ["item", "personal"])
def test_the_papers_losses_with_the_posterior_held_fixed(exposure):
    alpha, pull = 0.05, 2.0

    def loss(p, q):
        with torch.no_grad():  # eq. 8
            both = Y.float()
            only_liked, only_shown, neither = (
                (case + alpha) / (1 - p * q + 3 * alpha) * ~Y for case in (p * (1 - q), (1 - p) * q, (1 - p) * (1 - q))
            )
        on_preference = -(both + only_liked) * p.log() - (neither + only_shown) * (1 - p).log()  # eq. 10
        on_exposure = -(both + only_shown) * q.log() - (neither + only_liked) * (1 - q).log()  # eq. 11
        prior = (POPULARITY / POPULARITY.max()).sqrt()
        return weights(2) * (on_preference + on_exposure) + weights(2).min() * pull * (q - prior) ** 2

    config = ReCRecConfig(
        alpha=alpha, popularity_weight=pull, popularity_smoothing=0, popularity_power=0.5, nonclick_ratio=2
    )
    check(make_heads(exposure), EMLoss(CLICKS, config), loss)


def test_lightgcn_as_the_preference_module():
    preference, exposure = make_heads("personal", l2=0.3)
    loss = EMLoss(CLICKS, ReCRecConfig(alpha=0, popularity_weight=0, nonclick_ratio=None))
    heads = [replace(preference, graph=Graph(CLICKS, 3)), exposure]
    check(heads, loss, lambda p, q: binary_cross_entropy(p * q, Y.float(), reduction="none"))


@pytest.mark.parametrize("case", ["clicked", "liked_unshown", "shown_unliked", "neither"])
def test_an_ablation_zeroes_one_case_in_the_preference_loss(case):
    def loss(p, q):
        share = (~Y / (1 - p * q)).detach()
        cases = {"clicked": Y * p.log(), "liked_unshown": share * (p * (1 - q)).detach() * p.log()}
        cases |= {"shown_unliked": share * ((1 - p) * q).detach() * (1 - p).log()}
        cases |= {"neither": share * ((1 - p) * (1 - q)).detach() * (1 - p).log()}
        on_exposure = binary_cross_entropy(p.detach() * q, Y.float(), reduction="none")
        return on_exposure - sum(term for name, term in cases.items() if name != case)

    config = ReCRecConfig(alpha=0, popularity_weight=0, nonclick_ratio=None, without_case=case)
    check(make_heads("item"), EMLoss(CLICKS, config), loss)


def test_ipw():
    target = Y / (POPULARITY.clamp_min(1) / POPULARITY.max()).sqrt()
    loss = InversePropensity(CLICKS, RelMFConfig(least_exposure=0, nonclick_ratio=None, loss="cross_entropy"))
    check(make_heads(None), loss, lambda p: -target * p.log() - (1 - target) * (1 - p).log())


def test_cjmfs_losses_with_sampled_nonclicks_in_expectation():
    exposure, weight = torch.linspace(0.2, 0.9, ITEMS), torch.where(Y, 1, 5 * Y.sum(1, keepdim=True) / ITEMS)
    debiased, joint = Debiased(CLICKS, CJMFConfig()), Joint(CLICKS, CJMFConfig())
    debiased.exposure, joint.exposure = exposure[CLICKS.item], exposure
    target = Y / exposure
    check(make_heads(None), debiased, lambda p: -weight * (target * p.log() + (1 - target) * (1 - p).log()))
    check(make_heads(None), joint, lambda p: weight * binary_cross_entropy(p * exposure, Y.float(), reduction="none"))


def test_the_control_is_logistic_mf():
    loss = LogisticLoss(ReCRecConfig(nonclick_ratio=2).nonclick_weight(CLICKS))
    check(make_heads(None), loss, lambda p: weights(2) * binary_cross_entropy(p, Y.float(), reduction="none"))


@pytest.mark.parametrize("weighting", ["uniform", "popularity", "activity"])
def test_wmf(weighting):
    by_item, by_user = (POPULARITY + 1).sqrt(), Y.sum(1, keepdim=True).float()
    scale = {"uniform": 1, "popularity": by_item / by_item.mean(), "activity": by_user / by_user.mean()}[weighting]
    loss = weighted_loss(CLICKS, WMFConfig(weighting=weighting, nonclick_ratio=1))
    check(make_heads(None), loss, lambda p: 2 * torch.where(Y, (1 - p) ** 2, weights(1) * scale * p**2))


def test_rel_mf():
    target = Y / (POPULARITY / POPULARITY.max()).sqrt().clamp_min(0.3)
    loss = InversePropensity(CLICKS, RelMFConfig(least_exposure=0.3, nonclick_ratio=None))
    check(make_heads(None), loss, lambda p: 2 * (target * (1 - p) ** 2 + (1 - target) * p**2))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("exposure", ["item", "personal"])
def test_moments_give_the_exact_sum_for_gaussian_users(exposure, weighted):
    factors = [head.tables for head in make_heads(exposure, users=20_000)]
    loss = EMLoss(CLICKS, ReCRecConfig(popularity_weight=1, nonclick_ratio=2))
    if weighted:
        loss.user_weight = torch.rand(20_000, generator=torch.Generator().manual_seed(2))
    for head, fast, exact in zip(factors, moment_sum(factors, loss), exact_sum(factors, loss), strict=True):
        assert (fast.items - exact.items).norm() < 0.01 * exact.items.norm()
        if head.users.shape[1] > 1:  # a user's gradient is a linear fit, so check what it sums to
            fitted, true = fast.users.T @ head.users, exact.users.T @ head.users
            assert (fitted - true).norm() < 0.02 * true.norm()


def test_a_repeated_click_counts_once():
    clicks = Clicks(np.array([1] * 300 + [0]), np.array([2] * 300 + [0]), (2, 3))
    assert clicks.per_item.tolist() == [1, 0, 1]


def test_impressions_give_an_exact_posterior_in_any_block(monkeypatch):
    monkeypatch.setattr("recause.models.core.pairs._PAIRS_PER_BLOCK", 37)
    monkeypatch.setattr("recause.models.core.pairs._PAIRS_PER_ITEM", 1)
    shown = Y | (torch.rand(Y.shape, generator=torch.Generator().manual_seed(3)) < 0.6)
    stars = torch.where(Y, 5, 1 + torch.arange(ITEMS) % 3)
    rows = log_rows(*np.nonzero(shown.numpy()), Y[shown].numpy(), stars[shown].numpy())
    clicks = Clicks.from_log(Log(rows=rows, users=vocabulary(range(USERS)), items=vocabulary(range(ITEMS))))
    config = ReCRecConfig(alpha=0, popularity_weight=0, nonclick_ratio=2, impression_weight=0.3, reward_share=0.5)

    def loss(p, q):
        liking = binary_cross_entropy(p, (Y + (stars - 1) / 4) / 2, reduction="none")
        return torch.where(shown, torch.where(Y, 1, 0.3) * liking - q.log(), -weights(2) * (1 - p * q).log())

    check(make_heads("personal"), ImpressionLoss(clicks, clicks.impressions, config), loss, clicks.shown)


def test_pooling_is_a_penalty_on_what_a_ridge_regression_on_tags_leaves():
    tags = torch.rand(ITEMS, 4, generator=torch.Generator().manual_seed(4)) < 0.5
    features = Features.of(vocabulary(range(ITEMS), [map(str, np.flatnonzero(row)) for row in tags]))
    [head] = make_heads(None, l2=0.7)
    head = replace(head, bias_l2=0.7, given=1, item_pool=Pool(features, torch.full((5,), 2.0)))
    gradient = Gradient(torch.zeros(USERS, 5), torch.zeros(ITEMS, 5))
    head.finish(gradient)

    items, design = head.tables.items.clone().requires_grad_(), normalize(tags.float())
    design = design - design.mean(0)
    coefficients = torch.linalg.solve(design.T @ design + 2 * torch.eye(4), design.T @ items)
    left = items - design @ coefficients - pad(items[:, 4:].mean(0), (4, 0))
    [expected] = torch.autograd.grad(0.7 / 2 * (left.square().sum() + 2 * coefficients.square().sum()), items)
    torch.testing.assert_close(gradient.items, pad(expected[:, 1:], (1, 0)), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("impressions", [False, True])
def test_a_click_weighs_its_pairs_highest_weight(impressions, monkeypatch):
    monkeypatch.setattr("recause.models.core.pairs._PAIRS_PER_BLOCK", 37)
    monkeypatch.setattr("recause.models.core.pairs._PAIRS_PER_ITEM", 1)
    generator = torch.Generator().manual_seed(5)
    shown = Y | (torch.rand(Y.shape, generator=generator) < 0.5 * impressions)
    given = Y * (1 + 4 * torch.rand(2, *Y.shape, generator=generator))  # each pair has two rows
    turn, user, item = (part.flip(0) for part in shown.expand(2, -1, -1).nonzero().T)
    rows = log_rows(user.numpy(), item.numpy(), Y[user, item].numpy(), 1).assign(weight=given[turn, user, item].numpy())
    clicks = Clicks.from_log(Log(rows=rows, users=vocabulary(range(USERS)), items=vocabulary(range(ITEMS))))
    weight = torch.where(Y, given.amax(0) / given.amax(0)[Y].mean(), 1)
    config = ReCRecConfig(alpha=0, popularity_weight=0, nonclick_ratio=2, impression_weight=1)

    def loss(p, q):
        liking = binary_cross_entropy(p, Y.float(), reduction="none")
        return torch.where(shown, weight * (liking - q.log()), -weights(2) * (1 - p * q).log())

    by_hand = ImpressionLoss(clicks, clicks.impressions, config) if impressions else EMLoss(clicks, config)
    check(make_heads("personal"), by_hand, loss, clicks.shown)
