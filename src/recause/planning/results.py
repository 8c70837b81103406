"""The tidy tables that compare policies."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from recause.evaluation.intervals import compare_pairs, interval, resampled_means
from recause.planning.play import MODES, Played


def _by_seed(per_user: pd.DataFrame) -> np.ndarray:
    """One mode's rows -> reward and length: [2, seeds, users]."""
    return per_user.to_numpy().T.reshape(2, len(per_user.index.unique("seed")), -1)


def planning_table(environment: str, results: Sequence[Played]) -> pd.DataFrame:
    """Coverage belongs to all users together, so its interval is over seeds alone."""
    rows = []
    for played in results:
        per_user, coverage = played.per_user(), played.coverage()
        for mode, means in played.means().iterrows():
            rewards, lengths = resampled_means(_by_seed(per_user.loc[mode]))
            resamples = {
                "reward": rewards,
                "length": lengths,
                "reward_per_step": rewards / lengths,
                "coverage": resampled_means(coverage[mode].to_numpy()[:, None]),
            }
            labels = {
                "environment": environment,
                "protocol": played.protocol,
                "mode": mode,
                "policy": played.policy,
            }
            rows += [
                {**labels, "metric": name, "mean": means[name], **interval(own), "seeds": len(coverage[mode])}
                for name, own in resamples.items()
            ]
    return pd.DataFrame(rows)


def planning_comparisons(environment: str, results: Sequence[Played]) -> pd.DataFrame:
    per_user = {played.policy: played.per_user() for played in results}
    tables = []
    for mode in MODES:
        pairs = compare_pairs({policy: _by_seed(own.loc[mode])[0] for policy, own in per_user.items()})
        labels = {
            "environment": environment,
            "protocol": results[0].protocol,
            "mode": mode,
            "metric": "reward",
        }
        tables.append(pd.DataFrame(labels, index=pairs.index).join(pairs))
    return pd.concat(tables, ignore_index=True)
