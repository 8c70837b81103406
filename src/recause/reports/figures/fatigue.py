"""Figures of the studies of boredom. Bars are 95% intervals."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from recause.reports.figures.preference import plot_levels, with_legend
from recause.reports.figures.style import ACCENT, MUTED, panels, png
from recause.reports.tables import metric_label

_FACTORS = {"similar_items": "Similar items among the last 10", "time_since_similar": "Time since the last, up to"}


def _plot_means(axes: Axes, rows: pd.DataFrame) -> None:
    places = range(len(rows))
    axes.vlines(places, rows["ci_low"], rows["ci_high"], color=ACCENT)
    axes.plot(places, rows["mean"], color=ACCENT, marker="o", markersize=4)
    axes.set_xticks(places, rows["level"].astype(str), fontsize=9)


def satisfaction_figure(table: pd.DataFrame, metric: str) -> bytes:
    """Plot how users' responses vary with the number and recency of similar items."""
    parts = table.groupby(["signal", "factor"], sort=False)
    figure, axes = panels(len(parts), width=5, columns=2)
    for panel, ((signal, factor), rows) in zip(axes, parts, strict=False):
        _plot_means(panel, rows)
        panel.axhline(0, color=MUTED, linewidth=1)
        panel.set(title=metric_label(signal), xlabel=_FACTORS[factor], ylabel="From the user's own mean")
    return png(figure)


def fatigue_figure(table: pd.DataFrame, metric: str) -> bytes:
    """Plot the learned sensitivity and unendurableness, by fifths of users' and items' rows."""
    figure, axes = panels(2, width=5)
    for panel, ((measure, against), rows) in zip(axes, table.groupby(["measure", "against"]), strict=False):
        _plot_means(panel, rows)
        panel.set(title=metric_label(measure), xlabel=f"Fifths of {against}, from the least")
    return png(figure)


def exit_rule_figure(table: pd.DataFrame, metric: str) -> bytes:
    """Plot each policy's reward against the level of the exit rule, with a panel for each mode."""
    rows = table[table["metric"] == "reward"].rename(columns={"policy": "model"})
    modes, policies = rows.groupby("mode", sort=False), list(rows["model"].unique())
    figure, axes = panels(len(modes), height=3.8, width=4 + 2 / len(modes))
    for panel, (mode, part) in zip(axes, modes, strict=True):
        plot_levels(panel, part, policies, bands=True)
        panel.set(
            title=f"Mode: {mode}", xlabel=f"The exit rule's {rows['setting'].iloc[0]}", ylabel="Reward per session"
        )
    return with_legend(figure, policies)


def decay_figure(table: pd.DataFrame, metric: str) -> bytes:
    """Draw a heat map of reward by the user model's decay and the simulator's, for each mode."""
    modes = table[table["metric"] == "reward"].groupby("mode", sort=False)
    figure, axes = panels(len(modes), height=3.6, width=5)
    for panel, (mode, rows) in zip(axes, modes, strict=False):
        grid = rows.pivot(index="fitted_decay", columns="simulated_decay", values="mean")
        panel.imshow(grid, cmap="Blues", origin="lower", aspect="auto", alpha=0.6)
        for (row, column), value in np.ndenumerate(grid.to_numpy()):
            panel.text(column, row, f"{value:.1f}", ha="center", va="center")
        panel.set_xticks(range(grid.shape[1]), grid.columns.map("{:g}".format))
        panel.set_yticks(range(grid.shape[0]), grid.index.map("{:g}".format))
        panel.set(
            title=f"Reward, mode {mode}", xlabel="τ* in the simulator, in steps", ylabel="τ in the user model, in steps"
        )
        panel.grid(False)
    return png(figure)
