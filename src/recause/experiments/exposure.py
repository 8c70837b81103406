"""What ReCRec inferred about exposure. The ReCRec paper's Figure 7."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from recause.data.columns import CLICK
from recause.data.log import Log
from recause.evaluation.intervals import summarise
from recause.evaluation.protocols import values_at
from recause.experiments.crossfit import CrossFit
from recause.models.core.clicks import Clicks
from recause.models.core.scorers import Scorer
from recause.models.recrec import posterior

GROUPS = 10
_MOST_PAIRS = 1 << 23  # users are sampled to stay within this


def analyse_exposure(log: Log, fits: Sequence[CrossFit]) -> pd.DataFrame:
    """Average the inferred exposure and causes by tenths of items (`popularity`) and of users (`activity`).

    Group 0 stands for all. Each seed's usual fit is used, and intervals are over seeds.
    """
    clicks = Clicks.from_log(log)
    seeds = [
        _describe(fit.scorers[fit.choices.usual], fit.choices.settings[fit.choices.usual]["alpha"], log, clicks)
        for fit in fits
    ]
    labels = pd.DataFrame(list(seeds[0]), columns=["measure", "popularity", "activity"])
    values = np.array([list(means.values()) for means in seeds]).T[:, :, None]
    labels.insert(0, "model", fits[0].choices.model)
    return labels.join(summarise(values))


def _group_means(counts: Tensor) -> Tensor:
    """Return the matrix [GROUPS, n] that averages over each tenth, from the fewest clicks to the most."""
    group = counts.argsort(stable=True).argsort() * GROUPS // len(counts)
    member = (group == torch.arange(GROUPS)[:, None]).float()
    return member / member.sum(1, keepdim=True).clamp_min(1)


def _describe(scorer: Scorer, alpha: float, log: Log, clicks: Clicks) -> dict[tuple[str, int, int], float]:
    assert scorer.exposure is not None
    users = torch.arange(0, clicks.n_users, 1 + clicks.n_users * clicks.n_items // _MOST_PAIRS)
    preference, exposure = (table.natural(table.rows(users)).float() for table in (scorer.preference, scorer.exposure))
    clicked = torch.zeros_like(preference)
    clicked[clicks.lists.of(users)] = 1
    liked, shown = (case * (1 - clicked) for case in posterior(preference, exposure, alpha))
    tables = {
        "exposure": exposure,
        "clicked": clicked,
        "liked_unshown": liked,
        "shown_unliked": shown,
        "neither": 1 - clicked - liked - shown,
    }
    by_item, by_user = _group_means(clicks.per_item), _group_means(clicks.per_user[users])
    means = {
        (name, group, 0): mean
        for name, table in tables.items()
        for group, mean in enumerate((by_item @ table.mean(0)).tolist(), 1)
    }
    grid = (by_item @ exposure.T @ by_user.T).numpy(force=True)
    means |= {("exposure", item + 1, user + 1): float(mean) for (item, user), mean in np.ndenumerate(grid)}

    passed_over = log.rows[~log.rows[CLICK]]
    if len(passed_over):  # the model saw these only as non-clicks, like the pairs that the log lacks
        logged = np.isin(users.numpy(force=True)[:, None] * clicks.n_items + np.arange(clicks.n_items), log.pair_keys())
        known = scorer.exposure.natural(torch.as_tensor(values_at(scorer.exposure, passed_over)))
        means["exposure_of_shown_nonclicks", 0, 0] = known.mean().item()
        means["exposure_of_unlogged_pairs", 0, 0] = exposure[torch.as_tensor(~logged)].mean().item()
    return means
