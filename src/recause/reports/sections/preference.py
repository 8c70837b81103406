"""The sections on ranking, settings and data."""

import pandas as pd

from recause.data.splits import FUTURE, LOGGED
from recause.reports.page import Picture, Section, Table
from recause.reports.tables import (
    INFORMED,
    TWO_STAGE,
    counted_seeds,
    counts_table,
    is_ours,
    leads,
    metric_label,
    number,
    ranked,
    verdict,
)

_PROTOCOLS = {
    "holdout": "holdout ranks each user's randomly exposed rows, less the pairs that the log also has.",
    "paper": "paper ranks all of each user's randomly exposed rows, as the ReCRec paper's Table 3 does.",
    "semi_synthetic": "semi_synthetic ranks all unclicked pairs against what users truly like, and chooses settings "
    "on a tenth of the clicks.",
    "logged_weighted": "logged_weighted ranks each user's held-out clicks among all unseen items, by preference. "
    "A click weighs the inverse of its item's exposure, which is counted from impressions or else guessed from clicks.",
    "logged": "logged ranks the same clicks with no weights, by click probability. It also rewards copying "
    "the old system.",
    "future": "future tests on the last tenth of all rows by time. It ranks every item of the training rows but the "
    "user's own, by click probability, for users with training rows and a later click on such an item. Settings are "
    "chosen on the last tenth of the training rows, and then fitted on them all. It asks what users take next, so it "
    "also rewards copying the old system.",
    "future_repeats": "future_repeats makes the same split as future, and leaves each user's own items in the lists "
    "and in the test. It has its own choice of settings.",
}


def ranking(leaderboard: pd.DataFrame, comparisons: pd.DataFrame, leaderboard_plot: bytes) -> Section:
    """Show the leaderboard and the paired comparisons under each protocol."""
    metric = leaderboard["metric"].iloc[0]
    cutoff = metric.rpartition("_")[2]
    shown = list(dict.fromkeys([metric, *(f"{name}_at_{cutoff}" for name in ("ndcg", "recall", "map"))]))
    shown = [name for name in shown if name in set(leaderboard["metric"])]
    title = "What users take next" if leaderboard["protocol"].iloc[0] in FUTURE else "Preference"
    section = Section(title, pictures=[Picture("Ranking quality on held-out rows.", leaderboard_plot)])
    for protocol, rows in leaderboard.groupby("protocol", sort=False):
        digits = 4 if protocol in (*LOGGED, *FUTURE) else 3
        everyone, every_pair = ranked(rows, "model", shown, digits), comparisons[comparisons["protocol"] == protocol]
        apart = (everyone["Model"] == INFORMED) & (len(everyone) > 1)
        table, pairs = everyone[~apart], every_pair[(every_pair[["first", "second"]] != INFORMED).all(axis=1)]
        best = table["Model"].iloc[0]
        ours = next((name for name in table["Model"] if is_ours(name)), best)
        scope = f"{protocol}, from clicks alone" if apart.any() else protocol
        lead = f"Under {scope}, {best} has the highest {metric_label(metric)}."
        section.findings.append(f"{lead} {verdict(pairs, ours)}")
        section.tables.append(Table(f"protocol {protocol}, mean of {counted_seeds(rows)}", table, main=True))
        section.tables.append(Table(f"{ours} against each model, paired ({protocol})", leads(pairs, ours, digits)))
        if apart.any():
            gains = leads(every_pair, INFORMED, digits)
            gain = gains.set_index("Against").loc[best]
            section.findings.append(
                f"With impressions and features, where the log has them, {INFORMED} is {gain['Difference']} from "
                f"{best} (95% interval {gain['95% interval']})."
            )
            section.tables.append(Table(f"protocol {protocol}, with impressions and features", everyone[apart], True))
            section.tables.append(Table(f"{INFORMED} against each model, paired ({protocol})", gains))
        means = rows.pivot(index="model", columns="metric", values="mean")
        cells = means.loc[everyone["Model"], rows["metric"].unique()].map(number).rename_axis("Model")
        cells = cells.rename(columns=metric_label)
        of_ranking = cells.columns.str.match("NDCG|MAP|Paper|Recall")
        for title, selected in (("Every ranking metric", of_ranking), ("Log loss, variance and reach", ~of_ranking)):
            section.tables.append(Table(f"{title} ({protocol})", cells.loc[:, selected].reset_index()))
        section.notes.append(f"Protocol {_PROTOCOLS[protocol]}")
    if TWO_STAGE in set(leaderboard["model"]):
        section.notes.append(
            f"{TWO_STAGE} is the two-stage model: signals propose items, and a ranker that is trained on the latest "
            "training rows orders them. It takes no search and runs on fixed defaults, while the other models share "
            "one budget."
        )
    section.notes.append(
        "Each user is scored with settings and a stopping point chosen without their own test rows. "
        "Intervals come from a bootstrap over users and seeds. Two models can differ even where their intervals "
        "overlap, since they are scored on the same users: the verdicts use paired tests at 5%, with Holm's correction."
    )
    section.notes.append(
        "Log loss is for models that give probabilities; one that down-weights non-clicks is not calibrated. "
        "Popularity@10 is the mean percentile, by clicks, of each user's ten best unclicked items, so 0.5 is no bias. "
        "Coverage@10 is the share of items in anyone's ten."
    )
    return section


def settings(
    recrec_settings: pd.DataFrame | None = None,
    baselines_settings: pd.DataFrame | None = None,
    tune_settings: pd.DataFrame | None = None,
) -> Section:
    """Show the settings chosen for each model and fold."""
    cells = (
        pd.concat([recrec_settings, baselines_settings, tune_settings]).drop_duplicates().rename(columns=str.capitalize)
    )
    return Section(
        "Settings", tables=[Table("what was chosen for each fold of users", cells, main=True)], background=True
    )


def data(counts: pd.DataFrame) -> Section:
    """Show the numbers of rows before and after each filter."""
    table = counts_table(dict(counts.to_numpy()), "rows before and after each filter")
    return Section("Data", tables=[table], background=True)
