"""Why to trust a fit: how it does on rows that neither trained it nor chose its settings."""

from collections.abc import Mapping
from typing import Any, get_args

import numpy as np
import pandas as pd
from scipy.special import betaincinv, expit

from recause.data.columns import CLICK, ID, ITEM, USER
from recause.data.splits import LOGGED
from recause.evaluation.intervals import summarise
from recause.evaluation.metrics import ranking_metrics
from recause.evaluation.protocols import rank_rows, values_at
from recause.models import models
from recause.models.core.clicks import Clicks
from recause.models.core.scorers import Scorer
from recause.serving.check import COMPARISON, CUTOFF
from recause.serving.recommender import Question, Recommender

_BINS, _ROWS_PER_BIN = 10, 30


def compare(
    by: str, protocol: str, ours: np.ndarray, popularity: np.ndarray, rivals: Mapping[str, np.ndarray]
) -> list[list[Any]]:
    """Return a row of `Check.comparison` for each rival, from each user's NDCG."""
    leads = summarise(np.stack([ours - ndcgs for ndcgs in rivals.values()])[:, None])[["mean", "ci_low", "ci_high"]]
    return [
        [protocol, len(ours), ours.mean(), popularity.mean(), *lead, by, name, ndcgs.mean()]
        for (name, ndcgs), lead in zip(rivals.items(), leads.to_numpy(), strict=True)
    ]


def compare_with_popularity(
    scorer: Scorer, training: Clicks, validation: pd.DataFrame, test: pd.DataFrame, are_random: bool
) -> pd.DataFrame:
    """Compare a model with popularity on the `test` rows, which are randomly exposed ones or else held-out clicks."""
    popularity = models["popularity"].fit(training, models["popularity"].default_config(), 0)
    protocols, rows = (["holdout"], test) if are_random else (LOGGED, test[test[CLICK]])
    table = []
    for protocol in protocols if test[CLICK].any() else []:
        ours, theirs = (
            rank_rows(protocol, each, rows, training, validation, [CUTOFF])[1][f"ndcg_at_{CUTOFF}"]
            for each in (scorer, popularity)
        )
        table += compare(
            "click" if protocol == "logged" else "preference", protocol, ours, theirs, {"popularity": theirs}
        )
    return pd.DataFrame(table, columns=COMPARISON)


def with_best_question(model: Recommender, validation: pd.DataFrame, test: pd.DataFrame) -> Recommender:
    """Default to the question that best ranks the randomly exposed `validation` rows, and check it on `test`."""
    assert model.check is not None

    def ndcgs(rows: pd.DataFrame, scores: np.ndarray) -> np.ndarray:
        return ranking_metrics(rows[USER].to_numpy(), rows[CLICK].to_numpy(), scores, [CUTOFF])[1][f"ndcg_at_{CUTOFF}"]

    def ndcgs_by(by: Question, rows: pd.DataFrame) -> np.ndarray:
        pairs = {
            model.columns.user: model.users[ID].array.take(rows[USER]),
            model.columns.item: model.items[ID].array.take(rows[ITEM]),
        }
        return ndcgs(rows, model.score(pd.DataFrame(pairs), by=by))

    questions: list[Question] = [by for by in get_args(Question) if by != "next" or model.two_stage]
    best, table = max(questions, key=lambda by: ndcgs_by(by, validation).mean()), model.check.comparison
    if best != "preference" and test[CLICK].any():
        popularity = ndcgs(test, model.clicked.items.bincount(minlength=len(model.items)).numpy(force=True)[test[ITEM]])
        rows = compare(best, "holdout", ndcgs_by(best, test), popularity, {"popularity": popularity})
        table = pd.concat([pd.DataFrame(rows, columns=COMPARISON), table], ignore_index=True)
    check = model.check.model_copy(update={"comparison": table})
    return model.model_copy(update={"settings": model.settings | {"by": best}, "check": check})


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
