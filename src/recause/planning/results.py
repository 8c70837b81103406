"""The tidy tables that compare policies."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from recause.evaluation.intervals import compare_pairs, interval, resampled_means
from recause.planning.play import SessionResults


def _by_seed(per_user: pd.DataFrame) -> np.ndarray:
    """Reshape one mode's rows to [columns, seeds, users]."""
    return per_user.to_numpy().T.reshape(per_user.shape[1], len(per_user.index.unique("seed")), -1)


def planning_table(results: Sequence[SessionResults]) -> pd.DataFrame:
    """Tabulate each policy's mean and interval, by mode and metric.

    Coverage belongs to all users together, so its interval is over seeds alone.
    """
    rows = []
    for played in results:
        per_user, coverage = played.per_user(), played.coverage()
        labels = {"environment": played.environment, "protocol": played.protocol}
        for mode, means in played.means().iterrows():
            values = _by_seed(per_user.loc[mode])
            sums = dict(zip(per_user.columns, resampled_means(values), strict=True))
            resamples = sums | {name: sums[column] / sums["length"] for name, column in played.rates.items()}
            if coverage is not None:
                resamples["coverage"] = resampled_means(coverage[mode].to_numpy()[:, None])
            for metric, mean in means.items():
                row = {"mode": mode, "policy": played.policy, "metric": metric, "mean": mean}
                rows.append({**labels, **row, **interval(resamples[metric]), "seeds": values.shape[1]})
    return pd.DataFrame(rows)


def planning_comparisons(results: Sequence[SessionResults]) -> pd.DataFrame:
    """Test each pair of policies on reward per session, in each mode."""
    per_user = {played.policy: played.per_user()[["reward"]] for played in results}
    labels = {"environment": results[0].environment, "protocol": results[0].protocol}
    tables = []
    for mode in results[0].steps["mode"].unique():
        pairs = compare_pairs({policy: _by_seed(table.loc[mode])[0] for policy, table in per_user.items()})
        tables.append(pd.DataFrame({**labels, "mode": mode, "metric": "reward"}, index=pairs.index).join(pairs))
    return pd.concat(tables, ignore_index=True)
