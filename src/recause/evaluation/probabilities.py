"""How good a model's probabilities are, and how noisy its estimate of the ideal loss is."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from recause.data.columns import CLICK, ITEM, USER
from recause.data.truth import Truth
from recause.evaluation.protocols import values_at
from recause.models.core.scorers import Scorer, Table
from recause.models.recrec import posterior

_LEAST = 1e-6  # probabilities are clipped this far from 0 and 1


def probabilities(table: Table, values: Tensor) -> Tensor:
    """Convert a table's values to probabilities, clipped away from 0 and 1."""
    return table.natural(values).clamp(_LEAST, 1 - _LEAST)


def log_losses(scorer: Scorer, rows: pd.DataFrame, truth: Truth | None) -> dict[str, pd.Series]:
    """Compute the log loss (eq. 19) of preference and of exposure on each user's test rows.

    Without a true preference, the rows' labels stand in for it.
    """
    targets: dict[str, np.ndarray] = {"preference": rows[CLICK].to_numpy(float)}
    for name in ("preference", "exposure"):
        if truth and getattr(truth, name) is not None:
            targets[name] = getattr(truth, name)[rows[USER], rows[ITEM]]
    losses = {}
    for name, target in targets.items():
        table = getattr(scorer, name)
        if table is not None and table.scale != "score":
            guess = probabilities(table, torch.as_tensor(values_at(table, rows))).numpy(force=True)
            loss = -target * np.log(guess) - (1 - target) * np.log1p(-guess)
            losses[f"{name}_log_loss"] = pd.Series(loss).groupby(rows[USER].to_numpy()).mean()
    return losses


def click_effect(debiasing: str, preference: Tensor, exposure: Tensor) -> Tensor:
    """Return how much more weight the loss of "liked" gets when a pair is clicked than when it is not."""
    return 1 - posterior(preference, exposure, 0)[0] if debiasing == "posterior" else 1 / exposure


def estimator_variance(effect: Tensor, estimate: Tensor, click_probability: Tensor) -> Tensor:
    """Compute the variance of each pair's estimated cross-entropy (eq. 21).

    A loss with two outcomes has variance P0 P1 (L1 - L0) ** 2.
    """
    return click_probability * (1 - click_probability) * (effect * estimate.logit()) ** 2


def variances(scorer: Scorer, users: np.ndarray, truth: Truth | None) -> dict[str, pd.Series]:
    """Return each user's estimator variance, averaged over all items.

    `variance` uses the model's exposure, and `ideal_variance` the true posterior or propensity.
    """
    if not (scorer.debiasing and scorer.exposure and truth) or truth.exposure is None or truth.preference is None:
        return {}
    parts: dict[str, list[Tensor]] = {"variance": [], "ideal_variance": []}
    for block in torch.tensor(users).split(max(1, (1 << 20) // truth.exposure.shape[1])):
        estimated = [probabilities(table, table.rows(block)) for table in (scorer.preference, scorer.exposure)]
        true = [
            torch.as_tensor(true_table[block.numpy(force=True)]).double().clamp_min(1e-12)
            for true_table in (truth.preference, truth.exposure)
        ]
        for name, known in zip(parts, (estimated, true), strict=True):
            effect = click_effect(scorer.debiasing, *known)
            parts[name].append(estimator_variance(effect, estimated[0], true[0] * true[1]).mean(1))
    return {name: pd.Series(torch.cat(blocks).numpy(force=True), users) for name, blocks in parts.items()}
