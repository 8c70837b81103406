"""The report's sections on the studies of both papers. Figure numbers are the ReCRec paper's."""

from collections.abc import Callable

import pandas as pd

from recause.experiments.sweeps import WHOLE
from recause.reports.page import Picture, Section, Table
from recause.reports.tables import metric_label, number, span

_HELD = "The other settings stay as they were chosen for each fold."


def _by_level(study: pd.DataFrame, metric: str, main: bool = False) -> list[Table]:
    """Tabulate a metric with intervals for each protocol, with a row per model and a column per level.

    Those tables are folded away. `main` adds one of the means alone, which is shown.
    """
    tables = []
    for protocol, rows in study[study["metric"] == metric].groupby("protocol", sort=False):
        caption = f"{metric_label(metric)}, protocol {protocol}"
        means = rows["mean"].map(number)
        intervals = means + " (" + rows["ci_low"].map(number) + " to " + rows["ci_high"].map(number) + ")"
        for cells, title, shown in [(means, caption, True)] * main + [
            (intervals, f"{caption}, with 95% intervals", False)
        ]:
            wide = rows.assign(cell=cells).pivot(index="model", columns="level", values="cell").fillna("")
            wide = wide.rename(columns="{:g}".format).rename_axis(index="Model", columns=None).reset_index()
            tables.append(Table(title, wide, shown))
    return tables


def bias_strength(bias_strength_study: pd.DataFrame, bias_strength_plot: bytes) -> Section:
    study = bias_strength_study
    tables = _by_level(study, "preference_log_loss", main=True)
    for metric in (study["metric"].iloc[0], "exposure_log_loss", "variance", "ideal_variance"):
        tables += _by_level(study, metric)
    losses = study[study["metric"] == "preference_log_loss"].sort_values("mean").groupby("level")["model"].first()
    winners = ", ".join(f"{model} at {level:g}" for level, model in losses.items())
    caption = "Figures 3 and 4. Each strength is a new world with its own search. Only NDCG is better when higher."
    finding = f"The lowest preference log loss: {winners}." if winners else ""
    return Section("Bias strength", [finding], tables=tables, pictures=[Picture(caption, bias_strength_plot)])


def cutoff(cutoff_plot: bytes) -> Section:
    return Section("Cutoff", pictures=[Picture("Figures 5 and 6. leaderboard.csv has the intervals.", cutoff_plot)])


def exposure(exposure_study: pd.DataFrame, exposure_plot: bytes) -> Section:
    rows = exposure_study[exposure_study["activity"] == 0]
    wide = rows.pivot(index=["model", "measure"], columns="popularity", values="mean").map(number).fillna("")
    cells = wide.rename(columns=lambda group: str(group or "all")).reset_index().rename(columns=str.capitalize)
    caption = "Figure 7. What the share of each case leaves is neither liked nor shown. Bands are over seeds."
    note = (
        "Clicks identify only preference times exposure. The split rests on the exposure model's form, its start and "
        "its prior, so exposure that rises with popularity is partly assumed."
    )
    tables = [Table("Means by tenths of item popularity", cells)]
    return Section("Exposure", notes=[note], tables=tables, pictures=[Picture(caption, exposure_plot)])


def ablation(ablation_study: pd.DataFrame, ablation_plot: bytes) -> Section:
    metric = ablation_study["metric"].iloc[0]
    rows = ablation_study[ablation_study["metric"] == metric]
    changed = rows["level"] != WHOLE
    intervals = [span(*ends, 3) for ends in zip(rows["change_low"], rows["change_high"], strict=True)]
    cells = pd.DataFrame(
        {
            "Model": rows["model"],
            "Protocol": rows["protocol"],
            "Left out": rows["level"],
            metric_label(metric): rows["mean"].map(number),
            "Change": rows["change"].map("{:+.3f}".format).where(changed, ""),
            "95% interval": pd.Series(intervals, rows.index).where(changed, ""),
        }
    )
    caption = "Figure 8, as paired changes. Each variant has its own search. Without reasoning is recrec-no-exposure."
    return Section(
        "Ablation", tables=[Table("each part left out", cells, True)], pictures=[Picture(caption, ablation_plot)]
    )


def dimension(dimension_study: pd.DataFrame, dimension_plot: bytes) -> Section:
    tables = _by_level(dimension_study, dimension_study["metric"].iloc[0], main=True)
    return Section("Dimension", tables=tables, pictures=[Picture(f"Figure 9. {_HELD}", dimension_plot)])


def popularity_weight(popularity_weight_study: pd.DataFrame, popularity_weight_plot: bytes) -> Section:
    tables = _by_level(popularity_weight_study, popularity_weight_study["metric"].iloc[0], main=True)
    return Section(
        "Popularity weight", tables=tables, pictures=[Picture(f"Figure 10. {_HELD}", popularity_weight_plot)]
    )


_NO_TIMES = "This log has too few timed rows for this study."


def _section(title: str, study: pd.DataFrame, plot: bytes, caption: str, columns: list[str]) -> Section:
    if study.empty:
        return Section(title, [_NO_TIMES])
    rows = study[(study["metric"] == "reward")] if "metric" in study else study
    intervals = rows["ci_low"].map(number) + " to " + rows["ci_high"].map(number)
    cells = rows[columns].assign(mean=rows["mean"].map(number), **{"95% interval": intervals})
    table = Table("The figures", cells.rename(columns=lambda name: name.replace("_", " ").capitalize()))
    return Section(title, tables=[table], pictures=[Picture(caption, plot)])


def satisfaction(satisfaction_study: pd.DataFrame, satisfaction_plot: bytes) -> Section:
    caption = (
        "Items are similar if they share a tag. These are associations: a system repeats what a user likes, which "
        "can hide boredom. Levels with under 30 rows are left out."
    )
    return _section(
        "Satisfaction", satisfaction_study, satisfaction_plot, caption, ["signal", "factor", "level", "rows"]
    )


def fatigue(fatigue_study: pd.DataFrame, fatigue_plot: bytes) -> Section:
    caption = "What the causal user model learned. Values with few rows are shrunk to the common level."
    return _section("Who tires", fatigue_study, fatigue_plot, caption, ["measure", "against", "level"])


def exit_rule(exit_rule_study: pd.DataFrame, exit_rule_plot: bytes) -> Section:
    caption = "Users grow more sensitive to the right. The planners are trained anew for each rule."
    return _section("Sensitive users", exit_rule_study, exit_rule_plot, caption, ["mode", "policy", "setting", "level"])


def decay(decay_study: pd.DataFrame, decay_plot: bytes) -> Section:
    caption = "cirs for each pair of decays. These are true rewards, so the grid is a diagnostic and chooses nothing."
    return _section("Decay", decay_study, decay_plot, caption, ["mode", "fitted_decay", "simulated_decay"])


SECTIONS: list[Callable[..., Section]] = [
    bias_strength,
    cutoff,
    exposure,
    ablation,
    dimension,
    popularity_weight,
    satisfaction,
    fatigue,
    exit_rule,
    decay,
]
