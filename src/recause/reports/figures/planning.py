"""Figures of the user model and the policies."""

import pandas as pd
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from recause.data.truth import Truth
from recause.planning.users.model import UserModel
from recause.reports.figures.style import ACCENT, MUTED, panels, plot_intervals, png


def recovery_figure(model: UserModel, truth: Truth) -> bytes:
    figure, axes = panels(2)
    for own, name, whose in zip(axes, ("sensitivity", "unendurableness"), ("user", "item"), strict=True):
        own.set(title=f"Each {whose}'s {name}", xlabel="Planted", ylabel="Learned", xscale="log", yscale="log")
        if model.fatigue and truth.boredom:
            own.scatter(
                getattr(truth.boredom, name), getattr(model.fatigue, name).numpy(force=True), s=6, c=ACCENT, alpha=0.4
            )
        own.axline((1, 1), (2, 2), color=MUTED, linewidth=1)
        for axis in (own.xaxis, own.yaxis):
            axis.set_major_locator(LogLocator(base=2))
            axis.set_major_formatter(FormatStrFormatter("%g"))
            axis.set_minor_formatter(NullFormatter())
    return png(figure)


def planning_figure(table: pd.DataFrame) -> bytes:
    shown = [("no_repeat", "reward"), ("no_repeat", "coverage"), ("free", "reward")]
    if "no_repeat" not in set(table["mode"]):
        shown = [("free", "reward"), ("free", "length")]
    labels = {"reward": "Reward per session", "coverage": "Share of items played", "length": "Steps per session"}
    results = table.set_index(["mode", "metric", "policy"]).sort_index()
    order = results.loc[shown[0]].sort_values("mean", ascending=False).index
    figure, axes = panels(len(shown), height=1.2 + 0.3 * len(order), width=3.7)
    for own, (mode, metric) in zip(axes, shown, strict=True):
        plot_intervals(own, results.loc[mode, metric].loc[order].reset_index(), "policy")
        own.set(title=f"Mode: {mode}", xlabel=labels[metric])
    return png(figure)
