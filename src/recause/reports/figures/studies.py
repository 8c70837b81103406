"""Figures of the studies. Bands and bars are 95% intervals."""

import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from recause.evaluation.sweeps import WHOLE
from recause.reports.figures.style import MUTED, panels, plot_intervals, png
from recause.reports.tables import is_ours, metric_label

_COLOURS = [*colormaps["tab10"].colors]  # type: ignore[attr-defined]


def plot_levels(axes: Axes, rows: pd.DataFrame, models: list[str], bands: bool = False) -> None:
    """A line for each model over evenly spaced levels. ReCRec's and CIRS's are solid."""
    levels = sorted(rows["level"].unique())
    for model, own in rows.sort_values("level").groupby("model", sort=False):
        ours = is_ours(model)
        family = [name for name in models if is_ours(name) == ours]
        style = {"color": _COLOURS[family.index(model) % len(_COLOURS)], "linestyle": "-" if ours else "--"}
        places = [levels.index(level) for level in own["level"]]
        axes.plot(places, own["mean"], label=model, marker="o" if ours else "x", markersize=4, linewidth=1.3, **style)
        if bands:
            axes.fill_between(places, own["ci_low"], own["ci_high"], color=style["color"], alpha=0.12, linewidth=0)
    axes.set_xticks(range(len(levels)), [f"{level:g}" for level in levels])


def with_legend(figure: Figure, models: list[str]) -> bytes:
    lines = {line.get_label(): line for axes in figure.axes for line in axes.get_lines()}
    figure.legend([lines[name] for name in models], models, loc="outside right upper", frameon=False, fontsize=9)
    return png(figure)


def _by_protocol(rows: pd.DataFrame, xlabel: str, ylabel: str, bands: bool = False) -> bytes:
    protocols, models = rows.groupby("protocol", sort=False), sorted(rows["model"].unique())
    figure, axes = panels(len(protocols), height=4, width=4 + 2.2 / len(protocols))
    for own, (protocol, part) in zip(axes, protocols, strict=True):
        plot_levels(own, part, models, bands)
        own.set(title=f"Protocol: {protocol}", xlabel=xlabel, ylabel=ylabel)
    return with_legend(figure, models)


def cutoff_figure(leaderboard: pd.DataFrame) -> bytes:
    rows = leaderboard[leaderboard["metric"].str.startswith("ndcg_at_")]
    return _by_protocol(rows.assign(level=rows["metric"].str.removeprefix("ndcg_at_").astype(int)), "K", "NDCG@K")


def dimension_figure(table: pd.DataFrame, metric: str) -> bytes:
    return _by_protocol(table[table["metric"] == metric], "Dimension", metric_label(metric))


def popularity_figure(table: pd.DataFrame, metric: str) -> bytes:
    rows = table[table["metric"] == metric]
    return _by_protocol(rows, "Weight of the popularity regulariser", metric_label(metric), bands=True)


def bias_figure(table: pd.DataFrame, metric: str) -> bytes:
    shown = ["preference_log_loss", "exposure_log_loss", metric, "variance", "ideal_variance"]
    models = sorted(table["model"].unique())
    figure, axes = panels(len(shown), height=3.4, width=4.2)
    for own, name in zip(axes, shown, strict=True):
        plot_levels(own, table[table["metric"] == name], models)
        own.set(title=metric_label(name), xlabel="Strength of exposure bias")
        if name.endswith("variance") and own.has_data():
            own.set_yscale("log")
    return with_legend(figure, models)


def ablation_figure(table: pd.DataFrame, metric: str) -> bytes:
    rows = table[(table["metric"] == metric) & (table["level"] != WHOLE)]
    rows = rows.assign(mean=rows["change"], ci_low=rows["change_low"], ci_high=rows["change_high"])
    parts = rows.assign(level="without " + rows["level"]).groupby(["model", "protocol"], sort=False)
    figure, axes = panels(len(parts), height=2.6, width=5.2, columns=2)
    for own, ((model, protocol), part) in zip(axes, parts, strict=True):
        plot_intervals(own, part, "level")
        own.axvline(0, color=MUTED, linewidth=1)
        own.set(title=f"{model}, protocol {protocol}", xlabel=f"Change in {metric_label(metric)}")
    return png(figure)
