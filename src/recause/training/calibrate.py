"""Turning ReCRec's logits into probabilities. Training down-weights non-clicks, so they are not ones yet."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import torch
from pydantic import PositiveFloat
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from recause.config import Config
from recause.data.columns import CLICK, ITEM, USER
from recause.evaluation.protocols import indices, values_at
from recause.models.core.clicks import Clicks
from recause.models.core.pairs import Pairs
from recause.models.core.scorers import Factors, Scorer, Table

Basis = Literal["random rows", "impressions", "exposure prior"]

_SAMPLED_PAIRS = 50_000
_LEAST_SLOPE = 0.05  # so that calibration never changes a ranking


class Line(Config):
    slope: PositiveFloat = 1.0
    shift: float = 0.0

    def applied(self, logits: Factors) -> Factors:
        stretched = Factors(users=logits.users, items=self.slope * logits.items)
        return stretched.plus(torch.ones(len(logits.users)), torch.full((len(logits.items),), self.shift))


class Calibration(Config):
    """A line on each logit. `basis` is what tells preference from exposure, and `log` the fingerprint of its log."""

    basis: Basis
    preference: Line
    exposure: Line = Line()
    log: str | None = None

    def suits(self, clicks: Clicks) -> bool:
        """Whether it was made for this log. Early settings do not say, but their random rows may be gone."""
        assert clicks.log is not None
        return self.basis == "random rows" if self.log is None else self.log == clicks.log.fingerprint()

    def applied(self, scorer: Scorer) -> Scorer:
        assert isinstance(scorer.preference, Factors) and isinstance(scorer.exposure, Factors)
        preference, exposure = self.preference.applied(scorer.preference), self.exposure.applied(scorer.exposure)
        return Scorer(preference=preference, exposure=exposure, debiasing=scorer.debiasing)


def can_calibrate(scorer: Scorer) -> bool:
    return scorer.debiasing == "posterior" and isinstance(scorer.preference, Factors)


class _Sample(NamedTuple):
    rows: pd.DataFrame
    weight: float = 1  # how many pairs each row stands for


def calibrate_on_held_out(scorer: Scorer, clicks: Clicks, held: pd.DataFrame, are_random: bool) -> Calibration:
    """Calibrate on rows that the fit has not seen: randomly exposed ones, or else a share of those of `clicks`.

    Where `held` are impressions, it has a row for each showing.
    """
    if are_random or clicks.impressions:
        line = _fit_line(scorer.preference, _Sample(held[held[CLICK]]), _Sample(held[~held[CLICK]]), None)
        return Calibration(basis="random rows" if are_random else "impressions", preference=line)
    held = held[held[CLICK]]
    line = _fit_line(scorer.preference, _Sample(held, len(clicks) / len(held)), _outside(clicks), scorer.exposure)
    return Calibration(basis="exposure prior", preference=line)


def calibrate_on_all(calibration: Calibration, scorer: Scorer, clicks: Clicks) -> Calibration:
    """Set what depends on the number of rows, and so waits for the last fit."""
    assert clicks.log is not None
    calibration = calibration.model_copy(update={"log": clicks.log.fingerprint()})
    pairs = clicks.shown if clicks.impressions else clicks
    inside, outside = _inside(pairs), _outside(pairs)
    if calibration.basis == "exposure prior":  # clicks fix only the product, so exposure stays as it is
        line = _fit_line(scorer.preference, inside, outside, scorer.exposure, calibration.preference.slope)
        return calibration.model_copy(update={"preference": line})
    # Impressions show exposure itself, and clicks show it times the preference.
    other = None if clicks.impressions else calibration.applied(scorer).preference
    return calibration.model_copy(update={"exposure": _fit_line(scorer.exposure, inside, outside, other)})


def _inside(pairs: Pairs) -> _Sample:
    rng = np.random.default_rng(0)
    place = torch.as_tensor(rng.integers(len(pairs), size=min(len(pairs), _SAMPLED_PAIRS)))
    rows = pd.DataFrame({USER: pairs.user[place].numpy(force=True), ITEM: pairs.item[place].numpy(force=True)})
    return _Sample(rows, len(pairs) / len(rows))


def _outside(pairs: Pairs) -> _Sample:
    rng = np.random.default_rng(0)
    user, item = (rng.integers(size, size=_SAMPLED_PAIRS) for size in pairs.shape)
    rows = pd.DataFrame({USER: user, ITEM: item})
    rows = rows[~pairs.lists.contains(*indices(rows)).numpy(force=True)]
    return _Sample(rows, pairs.n_users * pairs.n_items / _SAMPLED_PAIRS)


def _fit_line(logits: Table | None, yes: _Sample, no: _Sample, times: Table | None, slope: float | None = None) -> Line:
    """The likeliest line, if the chance of a yes is its sigmoid, `times` that of other logits if given."""
    assert logits is not None
    on_yes, on_no = (values_at(logits, sample.rows).astype(float) for sample in (yes, no))
    other = expit(values_at(times, no.rows).astype(float)) if times else 1.0
    total = 1 + yes.weight * len(on_yes)

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        slope, shift = line
        at_yes, chance = slope * on_yes + shift, expit(slope * on_no + shift)
        miss = np.maximum(1 - other * chance, 1e-12)
        pulls = -yes.weight * expit(-at_yes), no.weight * other * chance * (1 - chance) / miss
        prior = np.array([slope - 1, 0.1 * shift])  # weak, and keeps the line finite
        value = -yes.weight * log_expit(at_yes).sum() - no.weight * np.log(miss).sum() + prior @ prior / 2
        gradient = np.array([pulls[0] @ on_yes + pulls[1] @ on_no, pulls[0].sum() + pulls[1].sum()]) + prior * [1, 0.1]
        return value / total, gradient / total

    bounds = [(slope or _LEAST_SLOPE, slope or 20), (-50, 50)]
    best = minimize(loss, [slope or 1.0, 0.0], jac=True, bounds=bounds).x.round(4)
    return Line(slope=best[0], shift=best[1])
