"""Why to trust a fit: how it does on rows that neither trained it nor chose its settings."""

import numpy as np
import pandas as pd
from scipy.special import betaincinv, expit

from recause.data.columns import CLICK
from recause.data.splits import LOGGED
from recause.evaluation.intervals import summarise
from recause.evaluation.protocols import rank_rows, values_at
from recause.models import models
from recause.models.core.clicks import Clicks
from recause.models.core.scorers import Scorer
from recause.serving.check import CUTOFF

_BINS, _ROWS_PER_BIN = 10, 30


def compare_with_popularity(
    scorer: Scorer, training: Clicks, validation: pd.DataFrame, test: pd.DataFrame, are_random: bool
) -> pd.DataFrame:
    popularity = models["popularity"].fit(training, models["popularity"].default_config(), 0)
    protocols, rows = (["holdout"], test) if are_random else (LOGGED, test[test[CLICK]])
    tables = []
    for protocol in protocols if test[CLICK].any() else []:
        own, rival = (
            rank_rows(protocol, each, rows, training, validation, [CUTOFF])[1][f"ndcg_at_{CUTOFF}"]
            for each in (scorer, popularity)
        )
        lead = summarise((own - rival)[None, None]).iloc[0]
        tables.append([protocol, len(own), own.mean(), rival.mean(), lead["mean"], lead["ci_low"], lead["ci_high"]])
    return pd.DataFrame(tables, columns=["protocol", "users", "model", "popularity", "lead", "ci_low", "ci_high"])


def reliability(calibrated: Scorer, shown: pd.DataFrame) -> pd.DataFrame | None:
    """Equal bins by predicted preference, each with Jeffreys' 95% interval."""
    bins = min(_BINS, len(shown) // _ROWS_PER_BIN)
    if bins < 2:
        return None
    rows = pd.DataFrame(
        {"predicted": expit(values_at(calibrated.preference, shown)), "observed": shown[CLICK].to_numpy(float)}
    )
    groups = rows.groupby(pd.qcut(rows["predicted"].rank(method="first"), bins, labels=False).to_numpy())
    table = groups.mean().assign(rows=groups.size())
    clicks = table["observed"] * table["rows"]
    ends = betaincinv(clicks.to_numpy() + 0.5, (table["rows"] - clicks).to_numpy() + 0.5, np.array([[0.025], [0.975]]))
    return table.assign(ci_low=ends[0], ci_high=ends[1])
