"""Each model's NDCG@5 on Coat under `paper`, with the search ranges of conf/coat and a short budget.

A band is about 0.03 either side of what the full search gives. Selection noise on 237 users needs that much.
"""

import pytest
import yaml

from recause.data.sources import coat
from recause.data.sources.core import RatingsConfig
from recause.data.sources.files import SourceFiles
from recause.data.splits import hold_out
from recause.experiments.crossfit import cross_fit, rank_test_rows
from recause.models import models
from recause.search.sobol import choose_settings
from recause.search.task import SearchTask

from workspaces import REPOSITORY

BANDS = {
    "recrec-informed": (0.59, 0.66),
    "popularity": (0.455, 0.457),
    "ease": (0.50, 0.55),
    "mf": (0.51, 0.57),
    "ipw": (0.50, 0.57),
    "expomf": (0.51, 0.57),
    "cjmf": (0.52, 0.58),
    "recrec-i-paper": (0.52, 0.59),
    "recrec-f-paper": (0.52, 0.59),
    **dict.fromkeys(["wmf", "rel-mf", "biser", "recrec-no-exposure"], (0.54, 0.60)),
    **dict.fromkeys(["recrec-i", "recrec-f", "recrec-lightgcn", "recrec-average"], (0.54, 0.60)),
}


@pytest.mark.parametrize("name", [name for name, model in models.all.items() if not model.needs])
def test_quality_band(name, published):
    log, random_rows = coat.read_logs(SourceFiles(published("coat")), RatingsConfig())
    task = SearchTask(log, hold_out(log, random_rows, ["paper"]), "ndcg_at_5")
    given = yaml.safe_load((REPOSITORY / "conf/coat/parameters.yml").read_text())["settings"].get(name, {})
    fit = cross_fit(models[name], task, choose_settings(models[name], task, given, 12), 0)
    low, high = BANDS.get(name, (0.45, 0.62))  # a new model should not lose to popularity
    assert low < rank_test_rows(fit, task, [5]).table.ndcg_at_5.mean() < high
