"""How a recommender did on rows that neither trained it nor chose its settings."""

import pandas as pd

from recause.storage import Stored

CUTOFF = 10


class Check(Stored):
    """`comparison` has a row for each protocol: the NDCG@10 of the model and of popularity, and their paired lead.

    `reliability` sets the predicted preference against the share of shown rows that were clicked.
    """

    comparison: pd.DataFrame
    reliability: pd.DataFrame | None
    trials: pd.DataFrame
