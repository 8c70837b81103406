"""The sections on the studies of boredom, which follow the CIRS slides."""

from collections.abc import Callable

import pandas as pd

from recause.reports.page import Picture, Section, Table
from recause.reports.tables import number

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


SECTIONS: list[Callable[..., Section]] = [satisfaction, fatigue, exit_rule, decay]
