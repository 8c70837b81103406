"""The baselines with their own solvers, against plain versions of their papers' formulas."""

import numpy as np
import pytest
import torch
from scipy.stats import norm

from recause.errors import RecauseError
from recause.models import models
from recause.models.biser import Autoencoder, BISERConfig
from recause.models.core.clicks import Clicks
from recause.models.ease import invert

Y = np.random.default_rng(0).random((30, 20)) < 0.25
CLICKS = Clicks(*np.nonzero(Y), Y.shape)


def test_ease_regresses_each_item_on_the_others():
    scores = models["ease"].fit(CLICKS, models["ease"].config(regularization=2), 0).preference.rows(torch.arange(30))
    for item in range(20):
        others = np.delete(Y, item, axis=1).astype(float)
        weights = np.linalg.solve(others.T @ others + 2 * Y.sum() / 20 * np.eye(19), others.T @ Y[:, item])
        np.testing.assert_allclose(scores[:, item], others @ weights, atol=1e-5)


def test_an_epoch_of_expomf_is_liangs_iteration():
    model = models["expomf"]
    config = model.config(dimension=3, solver_steps=6, epochs=2, regularization=0.1)
    first, second = (epoch.scorer() for epoch in model.train(CLICKS, config, 0))
    users, items = first.preference.users.double().numpy(), first.preference.items.double().numpy()
    prior = first.exposure.items[:, 0].double().numpy()

    def posterior():
        density = prior * norm.pdf(users @ items.T)
        return np.where(Y, 1, density / (density + 1 - prior))

    def solve(weights, clicks, other):
        ridge = 0.1 * CLICKS.noise * np.eye(3)
        return np.array(
            [
                np.linalg.solve((a * other.T) @ other + ridge, (a * y) @ other)
                for a, y in zip(weights, clicks, strict=True)
            ]
        )

    users = solve(posterior(), Y, items)
    items = solve(posterior().T, Y.T, users)
    np.testing.assert_allclose(second.preference.rows(torch.arange(30)), users @ items.T, atol=1e-4)
    np.testing.assert_allclose(second.exposure.items[:, 0], posterior().mean(0), atol=1e-5)


@pytest.mark.parametrize("regularization", [1e-3, 1])
def test_eases_inverse_by_panels_is_the_plain_one_even_with_fewer_users_than_items(regularization):
    generator = torch.Generator().manual_seed(0)
    clicks = (torch.rand(200, 1100, generator=generator) < 0.3 * torch.rand(1100, generator=generator) ** 4).float()
    gram = clicks.T @ clicks + regularization * clicks.sum(0).mean() * torch.eye(1100)
    expected = torch.linalg.inv(gram.double()).float()
    invert(gram)
    torch.testing.assert_close(
        *(clicks @ (inverse / inverse.diagonal()) for inverse in (gram, expected)), rtol=0, atol=1e-3
    )


def test_bisers_gradient_is_autograds():
    generator, batch, y = torch.Generator().manual_seed(0), torch.tensor([3, 17, 4, 9]), torch.tensor(Y).float()
    autoencoder = Autoencoder(CLICKS, BISERConfig(dimension=5, agreement_weight=0.4), generator)
    autoencoder.weights[3][::2] -= 3  # so that some outputs fall below the clip
    other = torch.rand(Y.shape, generator=generator)
    encoder, decoder, hidden_bias, output_bias = weights = [
        weight.clone().requires_grad_() for weight in autoencoder.weights
    ]
    p = ((y @ encoder + hidden_bias).sigmoid() @ decoder.T + output_bias).sigmoid()
    target = y / p.clamp_min(0.1)
    loss = target * (1 - p) ** 2 + (1 - target) * p**2 + 0.4 * y * (p - other) ** 2
    expected = torch.autograd.grad(loss[batch].sum(), weights)
    torch.testing.assert_close(autoencoder.gradients(batch, other[y == 1]), list(expected))
    torch.testing.assert_close(autoencoder.logits().rows(batch).sigmoid(), p[batch])


@pytest.mark.parametrize("name", ["expomf", "biser"])
def test_a_log_too_large_for_a_dense_method_is_refused_at_once(name):
    with pytest.raises(RecauseError, match="takes at most"):
        models[name].fit(Clicks(np.array([0]), np.array([0]), (10**6, 10**5)), models[name].config(), 0)


@pytest.mark.parametrize("name", ["recrec-i-paper", "recrec-f-paper"])
def test_the_presets_learn_no_item_bias(name):
    scorer = models[name].fit(CLICKS, models[name].default_config(), 0)
    assert not scorer.preference.items[:, -1].any()
    assert (
        scorer.exposure.rows(torch.arange(30)).std(0).max() > 1e-4
        if "-f-" in name
        else scorer.exposure.users.shape[1] == 1
    )
