"""The report's sections. Each is built if the run made all the results that it takes."""

from collections.abc import Callable, Mapping
from inspect import Parameter, signature
from typing import Any

import pandas as pd

from recause.reports.page import Picture, Section, Table
from recause.reports.tables import leads, metric_label, ranked, verdict

_PROTOCOLS = {
    "holdout": "holdout ranks each user's randomly exposed rows, less the pairs that the log also has.",
    "paper": "paper ranks all of each user's randomly exposed rows, as the ReCRec paper's Table 3 does.",
}
_MODES = {
    "no_repeat": "no item twice",
    "free": "repeats allowed",
    "fixed_length": "no item twice, and the exit rule ignored",
}


def preference(leaderboard: pd.DataFrame, comparisons: pd.DataFrame, leaderboard_plot: bytes) -> Section:
    metric = leaderboard["metric"].iloc[0]
    cutoff = metric.rpartition("_")[2]
    shown = list(dict.fromkeys([metric, *(f"{name}_at_{cutoff}" for name in ("ndcg", "recall", "map"))]))
    section = Section("Preference", pictures=[Picture("Ranking quality on held-out rows.", leaderboard_plot)])
    for protocol, rows in leaderboard.groupby("protocol", sort=False):
        table = ranked(rows, "model", shown, 3)
        pairs = comparisons[comparisons["protocol"] == protocol]
        best = table["Model"].iloc[0]
        ours = next((name for name in table["Model"] if name.startswith("recrec") and "-no-" not in name), best)
        lead = f"Under {protocol}, {best} has the highest {metric_label(metric)}."
        section.findings.append(f"{lead} {verdict(pairs, ours)}")
        section.tables.append(Table(f"protocol {protocol}, mean of {_seeds(rows)}", table, main=True))
        section.tables.append(Table(f"{ours} against each model, paired ({protocol})", leads(pairs, ours, 3)))
        every = rows.pivot(index="metric", columns="model", values="mean").loc[rows["metric"].unique(), table["Model"]]
        cells = every.map("{:.3f}".format, na_action="ignore").fillna("").rename(metric_label).rename_axis("Metric")
        section.tables.append(Table(f"Every metric ({protocol})", cells.reset_index()))
        section.notes.append(f"Protocol {_PROTOCOLS[protocol]}")
    section.notes.append(
        "Each user is scored with settings and a stopping point chosen on other users. Intervals come from a "
        "bootstrap over users and seeds. Two models can differ even where their intervals overlap, since they "
        "are scored on the same users: the verdicts use paired tests at 5%, with Holm's correction."
    )
    return section


def sessions(planning: pd.DataFrame, planning_comparisons: pd.DataFrame, planning_plot: bytes) -> Section:
    section = Section(
        "Sessions", pictures=[Picture("Every policy plays every user, with 95% intervals.", planning_plot)]
    )
    for mode, rows in planning.groupby("mode", sort=False):
        table = ranked(rows, "policy", list(rows["metric"].unique()), 2)
        caption = f"mode {mode} ({_MODES[mode]}), protocol {rows['protocol'].iloc[0]}, mean of {_seeds(rows)}"
        main = mode == "no_repeat"
        section.tables.append(Table(caption if main else caption.capitalize(), table, main))
        pairs = planning_comparisons[planning_comparisons["mode"] == mode]
        subject = "cirs" if "cirs" in set(table["Policy"]) else table["Policy"].iloc[0]
        if len(pairs):
            section.tables.append(Table(f"{subject} against each policy, paired ({mode})", leads(pairs, subject, 2)))
        if mode != "fixed_length":
            section.findings.append(f"In {mode} reward, {verdict(pairs, subject)}" if len(pairs) else "")
    section.notes.append(
        "Rewards come from the true environment; the planners train in a simulator fitted on the log alone. As in "
        "CIRS, the simulator knows the exit rule, but only as a yes or no for each item. oracle plays on true "
        "rewards, so it is a yardstick and no rival. Coverage is the share of items played to anyone, and its "
        "interval is over seeds only."
    )
    return section


def user_model(user_models: pd.DataFrame, recovery_plot: bytes | None = None) -> Section:
    means = user_models.drop(columns="seed").groupby("model").mean().T.rename(metric_label).rename_axis("Measure")
    cells = means.map("{:.3f}".format, na_action="ignore").fillna("").reset_index()
    section = Section("User model", tables=[Table(f"mean of {user_models['seed'].nunique()} seeds", cells, main=True)])
    section.notes.append("The error is on logged rows held out from training. Correlations are with planted values.")
    if recovery_plot:
        section.pictures.append(Picture("What the first seed learned. On the line it is exact.", recovery_plot))
    if "decay_seconds" not in user_models:
        section.notes[0] = (
            "The error is on logged rows held out from training. This log has no times, so only interest is "
            "fitted: the two user models are the same, and cirs takes sensitivity and unendurableness as 1."
        )
    return section


def settings(recrec_settings: pd.DataFrame | None = None, baselines_settings: pd.DataFrame | None = None) -> Section:
    cells = pd.concat([recrec_settings, baselines_settings]).rename(columns=str.capitalize)
    return Section("Settings", tables=[Table("what the other folds chose for each fold of users", cells, main=True)])


def data(counts: pd.DataFrame) -> Section:
    cells = pd.DataFrame({"What": counts["what"], "Count": counts["count"].map("{:,}".format)})
    return Section("Data", tables=[Table("rows before and after each filter", cells, main=True)])


def _seeds(rows: pd.DataFrame) -> str:
    count = rows["seeds"].iloc[0]
    return "1 seed" if count == 1 else f"{count} seeds"


# A builder's arguments are named after the catalog entries that it takes.
_BUILDERS: list[Callable[..., Section]] = [preference, sessions, user_model, settings, data]
PARTS = [name for builder in _BUILDERS for name in signature(builder).parameters]


def build_sections(results: Mapping[str, Any]) -> list[Section]:
    sections = []
    for builder in _BUILDERS:
        wanted = signature(builder).parameters
        given = {name: results[name] for name in wanted if name in results}
        if given and all(name in given or own.default is not Parameter.empty for name, own in wanted.items()):
            sections.append(builder(**given))
    return sections
