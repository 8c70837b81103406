"""`fit` with its defaults against the best of a wide ALS grid, and whether its objective tracks the unbiased metric.

NDCG@5 on randomly exposed rows, under `holdout`. ALS's best is picked on those rows, which favours it. Cross-fitted, it
is picked on other users' rows, which `fit` does without.
"""

import numpy as np
from scipy.stats import spearmanr

import recause
from benchmarks import peers
from benchmarks.logs import Case
from benchmarks.worlds import Market
from recause.data.world import WorldConfig
from recause.evaluation.intervals import summarise

WORLDS = {
    "small and dense": WorldConfig(seed=601, users=700, items=300, shown_per_user=70),
    "strong promotion": WorldConfig(seed=602, users=3000, items=800, shown_per_user=45, promotion=2.2),
    "sparse, strong targeting": WorldConfig(seed=603, users=9000, items=2000, shown_per_user=16, targeting=1.2),
    "weak bias": Market(604, 2500, 700, 45, skew=0.4, targeting=0.2),
    "long tail": Market(605, 15_000, 8000, 25, skew=1.15),
    "clickbait": Market(606, 5000, 1200, 35, bait=0.15),
}
_CANDIDATES = {"dimension": [4, 12, 48], "regularization": [0.1, 0.25, 0.45, 0.75], "popularity_power": [0.15, 0.45]}


def compare(title, case):
    grid, clicks = peers.als_grid(case, peers.WIDE), case.clicks
    fair = np.stack([peers.cross_fitted(grid, seed) for seed in range(3)])
    ours, informed = (
        np.stack([case.ndcgs(recause.fit(log, seed=seed, **label).score(case.test)) for seed in range(3)])
        for log, label in ((clicks, {}), (case.shown, {"label": "click"}))
    )
    lead = summarise((ours - fair)[None]).iloc[0]
    fits = [recause.fit(clicks, **settings) for settings in peers.points(_CANDIDATES)]
    validated, unbiased = [fit.check.trials.score[0] for fit in fits], [case.ndcg(fit.score(case.test)) for fit in fits]
    print(
        f"{title}, {len(clicks):,} clicks: ALS {peers.best(grid)[0]:.3f}, cross-fitted {fair.mean():.3f}. "
        f"fit {ours.mean():.3f}, which leads that by {lead['mean']:.3f} [{lead.ci_low:.3f}, {lead.ci_high:.3f}]; "
        f"with impressions {informed.mean():.3f}. Over "
        f"{len(fits)} settings the objective's rank correlation is {spearmanr(validated, unbiased)[0]:.2f}, and its "
        f"pick is {max(unbiased) - unbiased[np.argmax(validated)]:.3f} below the best.",
        flush=True,
    )


def main():
    for title, world in WORLDS.items():
        compare(title, Case.generated(world))
    for name in ("coat", "kuairand"):
        if case := Case.published(name):
            compare(name, case)
