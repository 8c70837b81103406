"""NDCG, MAP and recall at 5 and 10 against ranx, which is given its own objects ready made and is compiled first."""

import numpy as np
import pandas as pd
from ranx import Qrels, Run, evaluate

from benchmarks.measure import show_ratio, timed
from recause.evaluation.metrics import ranking_metrics

_NAMES = [f"{name}@{k}" for name in ("ndcg", "map", "recall") for k in (5, 10)]


def compare(count):
    rng = np.random.default_rng(108)
    user, liked = np.arange(count) // 20, (rng.random(count) < 0.2) | (np.arange(count) % 20 == 0)
    score = (rng.normal(size=count) + liked).astype(np.float32)
    rows = pd.DataFrame({"q_id": user, "doc_id": np.arange(count) % 20}).astype(str).astype(object)
    (qrels, run), building = timed(
        lambda: (Qrels.from_df(rows[liked].assign(score=1)), Run.from_df(rows.assign(score=score.astype(float))))
    )
    evaluate(qrels, run, _NAMES)
    expected, peers_seconds = timed(lambda: evaluate(qrels, run, _NAMES), 3)
    (_, values), seconds = timed(lambda: ranking_metrics(user, liked, score, [5, 10]), 3)
    assert all(abs(values[name.replace("@", "_at_")].mean() - expected[name]) < 1e-5 for name in _NAMES)
    show_ratio(
        f"Metrics of {count:,} rows", seconds, "ranx", peers_seconds, 2, f"ranx's objects took {building:.1f} s more"
    )


def main():
    for count in (100_000, 1_000_000):
        compare(count)
