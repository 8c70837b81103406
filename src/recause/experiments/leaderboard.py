"""The tidy tables that compare models, built from each user's metrics."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from recause.errors import RecauseError
from recause.evaluation.intervals import compare_pairs, summarise
from recause.experiments.crossfit import NO_SEARCH, UserMetrics


def leaderboard(dataset: str, results: Sequence[UserMetrics], lead: str) -> pd.DataFrame:
    """Tabulate each model's mean and interval, by protocol and metric.

    Within a protocol, the `lead` metric comes first, and the highest mean first within a metric.
    """
    searched = [result for result in results if result.budget != NO_SEARCH]
    if other := next((result for result in searched if result.budget != searched[0].budget), None):
        raise RecauseError(
            f"{searched[0].model} had {searched[0].budget} and {other.model} had {other.budget}, so ranking them "
            "would be unfair. Tune all the models, or run recrec and baselines again with the same search."
        )
    tables = []
    for protocol in results[0].table["protocol"].unique():
        values = {
            (result.model, metric): seeds for result in results for metric, seeds in result.values(protocol).items()
        }
        keys = [(dataset, protocol, model, metric) for model, metric in values]
        labels = pd.DataFrame(keys, columns=["dataset", "protocol", "model", "metric"])
        table = labels.join(summarise(np.stack(list(values.values())))).sort_values("mean", ascending=False)
        tables += [table[table["metric"] == metric] for metric in dict.fromkeys([lead, *labels["metric"]])]
    return pd.concat(tables, ignore_index=True)


def comparisons(dataset: str, results: Sequence[UserMetrics], metric: str) -> pd.DataFrame:
    """Test each pair of models on `metric`, under each protocol."""
    tables = []
    for protocol in results[0].table["protocol"].unique():
        pairs = compare_pairs({result.model: result.values(protocol)[metric] for result in results})
        labels = pd.DataFrame({"dataset": dataset, "protocol": protocol, "metric": metric}, index=pairs.index)
        tables.append(labels.join(pairs))
    return pd.concat(tables, ignore_index=True)
