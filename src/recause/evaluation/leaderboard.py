"""From each user's metrics to the tidy tables that compare models."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from recause.data.columns import USER
from recause.evaluation.crossfit import UserMetrics
from recause.evaluation.intervals import compare_pairs, summarise


def _by_protocol(results: Sequence[UserMetrics]) -> Iterator[tuple[str, dict[tuple[str, str], np.ndarray]]]:
    """For each protocol, values [seeds, users] by model and metric."""
    for protocol in results[0].table["protocol"].unique():
        values = {}
        for result in results:
            table = result.table[result.table["protocol"] == protocol]
            for metric in table.columns.drop(["protocol", "seed", USER]):
                values[result.model, metric] = table[metric].to_numpy().reshape(table["seed"].nunique(), -1)
        yield protocol, values


def leaderboard(dataset: str, results: Sequence[UserMetrics], lead: str) -> pd.DataFrame:
    """Within a protocol, the `lead` metric comes first, and the highest mean first within a metric."""
    tables = []
    for protocol, values in _by_protocol(results):
        keys = [(dataset, protocol, model, metric) for model, metric in values]
        labels = pd.DataFrame(keys, columns=["dataset", "protocol", "model", "metric"])
        table = labels.join(summarise(np.stack(list(values.values())))).sort_values("mean", ascending=False)
        tables += [table[table["metric"] == metric] for metric in dict.fromkeys([lead, *labels["metric"]])]
    return pd.concat(tables, ignore_index=True)


def comparisons(dataset: str, results: Sequence[UserMetrics], metric: str) -> pd.DataFrame:
    tables = []
    for protocol, values in _by_protocol(results):
        pairs = compare_pairs({model: own for (model, name), own in values.items() if name == metric})
        labels = pd.DataFrame({"dataset": dataset, "protocol": protocol, "metric": metric}, index=pairs.index)
        tables.append(labels.join(pairs))
    return pd.concat(tables, ignore_index=True)
