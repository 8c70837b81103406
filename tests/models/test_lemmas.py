"""The ReCRec paper's four lemmas, on the product's own E-steps. Expectations over the click are exact."""

import numpy as np
import pytest
import torch

from recause.evaluation.probabilities import click_effect, estimator_variance
from recause.models import models
from recause.models.core.clicks import Clicks
from recause.models.recrec import posterior


@pytest.fixture(params=range(3))
def pairs(request):
    """True preference and exposure, and some model's estimate of preference."""
    generator = torch.Generator().manual_seed(request.param)
    return 0.001 + 0.998 * torch.rand(3, 500, generator=generator, dtype=torch.float64)


def loss(liked, estimate):
    return -liked * estimate.log() - (1 - liked) * (1 - estimate).log()


def test_lemma_1_expomf_is_biased_unless_everything_is_shown(pairs):
    preference, exposure, estimate = pairs

    def expected_eq_4(exposure):
        click, shown = preference * exposure, posterior(preference, exposure, 0)[1]
        return (click * loss(1, estimate) + (1 - click) * shown * loss(0, estimate)).mean()

    ideal = loss(preference, estimate).mean()
    assert expected_eq_4(exposure) < 0.7 * ideal
    assert expected_eq_4(torch.ones_like(exposure)) == pytest.approx(ideal)


def test_lemma_2_the_true_posterior_makes_recrec_unbiased(pairs):
    preference, exposure, estimate = pairs
    click, liked = preference * exposure, posterior(preference, exposure, 0)[0]
    torch.testing.assert_close(
        click * loss(1, estimate) + (1 - click) * loss(liked, estimate), loss(preference, estimate)
    )


def posterior_errors(true_power):
    """How far the inferred P(liked | no click) is from the true one, in each epoch, when the prior's power is 0.5."""
    rng = np.random.default_rng(0)
    preference = torch.tensor(rng.normal(size=(800, 2)) @ rng.normal(size=(2, 150)) - 1).sigmoid()
    # Clicks go as preference x exposure, so this exposure is (clicks / most clicks) ** 0.5.
    exposure = (preference.mean(0) / preference.mean(0).max()) ** true_power
    clicks = Clicks(*np.nonzero(rng.random((800, 150)) < (preference * exposure).numpy()), (800, 150))
    model = models["recrec-i"]
    config = model.config(dimension=2, nonclick_ratio=None, popularity_power=0.5, regularization=0.1, summation="exact")
    errors = []
    for epoch in model.train(clicks, config, 0):
        tables = (epoch.scorer().preference, epoch.scorer().exposure)
        inferred = posterior(*(table.natural(table.rows(torch.arange(800))) for table in tables), 0)[0]
        errors.append((inferred - posterior(preference, exposure, 0)[0]).abs().mean().item())
    return errors


def test_lemma_3_training_approaches_the_true_posterior_if_the_prior_is_right():
    errors = posterior_errors(true_power=1)
    assert errors[-1] < errors[4] < errors[0]
    assert errors[-1] < 0.5 * errors[0]


def test_lemma_3_fails_without_that_since_clicks_identify_only_the_product():
    preference, exposure = torch.tensor([0.2, 0.8]), torch.tensor([0.8, 0.2])
    liked = posterior(preference, exposure, 0)[0]
    assert liked[1] > 10 * liked[0]
    assert posterior_errors(true_power=0)[-1] > 2 * posterior_errors(true_power=1)[-1]


def test_lemma_4_recrecs_variance_is_bounded_and_ipws_is_not(pairs):
    preference, exposure, estimate = pairs
    click, gap = preference * exposure, loss(1, estimate) - loss(0, estimate)
    outcomes = loss(1, estimate), loss(posterior(preference, exposure, 0)[0], estimate)
    mean = click * outcomes[0] + (1 - click) * outcomes[1]
    eq_21 = click * (outcomes[0] - mean) ** 2 + (1 - click) * (outcomes[1] - mean) ** 2
    recrec, ipw = (
        estimator_variance(click_effect(kind, preference, exposure), estimate, click)
        for kind in ("posterior", "inverse_propensity")
    )
    torch.testing.assert_close(recrec, eq_21)
    torch.testing.assert_close(ipw, preference * (1 / exposure - preference) * gap**2)  # eq. 6
    assert (recrec <= gap**2 / 4).all()
    assert (ipw / gap**2).max() > 10
