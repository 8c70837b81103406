"""What reasoning about exposure adds: NDCG@5 under `holdout` on ten demo-like worlds that chose no default."""

import numpy as np

from recause.data.splits import hold_out
from recause.data.world import WorldConfig, generate_world
from recause.experiments.crossfit import cross_fit, rank_test_rows
from recause.models import models
from recause.search.sobol import choose_settings
from recause.search.task import DEFAULT_TRIALS, SearchTask

RIVALS = {
    "recrec-f": ("recrec-f", {}),
    "recrec-no-exposure": ("recrec-no-exposure", {}),
    "recrec-no-exposure, item bias not shrunk": ("recrec-no-exposure", {"bias_regularization": 0}),
    "wmf": ("wmf", {}),
    "mf": ("mf", {}),
}


def ndcg(task, name, given):
    choices = choose_settings(models[name], task, given, DEFAULT_TRIALS)
    return rank_test_rows(cross_fit(models[name], task, choices, 0), task, [5]).table.ndcg_at_5.mean()


def main():
    leads = []
    for seed in range(200, 210):
        log, random_rows, _ = generate_world(WorldConfig(seed=seed))
        task = SearchTask(log, hold_out(log, random_rows, ["holdout"]), "ndcg_at_5")
        leads.append(ndcg(task, "recrec-i", {}) - np.array([ndcg(task, *contender) for contender in RIVALS.values()]))
    for rival, lead in zip(RIVALS, np.transpose(leads), strict=True):
        error = lead.std(ddof=1) / len(lead) ** 0.5
        print(
            f"recrec-i less {rival}: {lead.mean():+.4f}, standard error {error:.4f}, ahead in {(lead > 0).sum()} of 10"
        )
