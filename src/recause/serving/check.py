"""How a recommender did on rows that neither trained it nor chose its settings."""

import pandas as pd

from recause.storage import Stored

CUTOFF = 10
COMPARISON = ["protocol", "users", "model", "popularity", "lead", "ci_low", "ci_high", "by", "rival", "rival_ndcg"]


class Check(Stored):
    """The evidence that comes with a fit.

    `comparison` has a row for each question (`by`), protocol and `rival`. `model`, `popularity` and `rival_ndcg` are
    NDCG@10, and `lead` is the model's over the rival's on the same users, with its 95% interval.
    `reliability` sets the predicted preference against the share of shown rows that were clicked.
    """

    comparison: pd.DataFrame
    reliability: pd.DataFrame | None
    trials: pd.DataFrame
