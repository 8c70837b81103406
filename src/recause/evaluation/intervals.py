"""95% intervals and paired tests, by one bootstrap over users and seeds."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtr

_RESAMPLES = 1000
_CELLS_PER_BLOCK = 1 << 23


def resampled_means(values: np.ndarray) -> np.ndarray:
    """Bootstrap the mean over seeds and users: [..., seeds, users] -> [..., resamples].

    All leading entries share each resample of users.
    """
    *leading, seeds, users = values.shape
    rng = np.random.default_rng(0)
    flat = values.reshape(-1, users).astype(np.float64)
    per_seed = np.empty((len(flat), _RESAMPLES))
    step = max(1, _CELLS_PER_BLOCK // users)
    for start in range(0, _RESAMPLES, step):
        count = min(step, _RESAMPLES - start)
        weights = np.stack([np.bincount(rng.integers(users, size=users), minlength=users) for _ in range(count)])
        per_seed[:, start : start + count] = flat @ (weights.T / users)
    seed_weights = rng.multinomial(seeds, np.full(seeds, 1 / seeds), _RESAMPLES).T / seeds
    return (per_seed.reshape(*leading, seeds, _RESAMPLES) * seed_weights).sum(-2)


def interval(resamples: np.ndarray) -> dict[str, np.ndarray]:
    """Return the 95% percentile interval of resamples [..., resamples], as `ci_low` and `ci_high`."""
    low, high = np.quantile(resamples, [0.025, 0.975], axis=-1)
    return {"ci_low": low, "ci_high": high}


def summarise(values: np.ndarray) -> pd.DataFrame:
    """Summarise values [n, seeds, users] as n rows of mean, ci_low, ci_high and seeds."""
    means = values.mean((1, 2), dtype=np.float64)
    return pd.DataFrame({"mean": means, **interval(resampled_means(values)), "seeds": values.shape[1]})


def compare_pairs(values: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Test each pair of the named values [seeds, users]. Returns a row per pair, with the higher mean `first`.

    The p-value is two-sided, from the difference over its bootstrap standard error. `p_holm` corrects it for
    the number of pairs.
    """
    names = sorted(values, key=lambda name: -values[name].mean())
    stacked = np.stack([values[name] for name in names])
    means, resamples = stacked.mean((1, 2), dtype=np.float64), resampled_means(stacked)
    first, second = np.array(list(combinations(range(len(names)), 2)), dtype=int).reshape(-1, 2).T
    difference, differences = means[first] - means[second], resamples[first] - resamples[second]
    p_value = 2 * ndtr(-np.abs(difference) / np.maximum(differences.std(1), 1e-12))
    return pd.DataFrame(
        {
            "first": np.array(names)[first],
            "second": np.array(names)[second],
            "difference": difference,
            **interval(differences),
            "p_value": p_value,
            "p_holm": holm(p_value),
        }
    )


def holm(p_values: np.ndarray) -> np.ndarray:
    """Correct p-values for multiple comparisons by Holm's method."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)
