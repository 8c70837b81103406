"""Figures of the leaderboard, of calibration, and of ReCRec's studies. Bands and bars are 95% intervals."""

import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from recause.experiments.sweeps import WHOLE
from recause.reports.figures.style import ACCENT, MUTED, panels, plot_intervals, png
from recause.reports.tables import INFORMED, is_ours, metric_label

_COLOURS = [*colormaps["tab10"].colors]  # type: ignore[attr-defined]


def plot_levels(axes: Axes, rows: pd.DataFrame, models: list[str], bands: bool = False) -> None:
    """Draw a line for each model over evenly spaced levels. ReCRec's and CIRS's are solid."""
    levels = sorted(rows["level"].unique())
    for model, series in rows.sort_values("level").groupby("model", sort=False):
        ours = is_ours(model)
        family = [name for name in models if is_ours(name) == ours]
        style = {"color": _COLOURS[family.index(model) % len(_COLOURS)], "linestyle": "-" if ours else "--"}
        places = [levels.index(level) for level in series["level"]]
        axes.plot(
            places, series["mean"], label=model, marker="o" if ours else "x", markersize=4, linewidth=1.3, **style
        )
        if bands:
            axes.fill_between(
                places, series["ci_low"], series["ci_high"], color=style["color"], alpha=0.12, linewidth=0
            )
    axes.set_xticks(range(len(levels)), [f"{level:g}" for level in levels])


def with_legend(figure: Figure, models: list[str]) -> bytes:
    """Add one legend for all panels, and return the figure as a PNG."""
    lines = {line.get_label(): line for axes in figure.axes for line in axes.get_lines()}
    figure.legend([lines[name] for name in models], models, loc="outside right upper", frameon=False, fontsize=9)
    return png(figure)


def _by_protocol(rows: pd.DataFrame, xlabel: str, ylabel: str, bands: bool = False) -> bytes:
    protocols, models = rows.groupby("protocol", sort=False), sorted(rows["model"].unique())
    figure, axes = panels(len(protocols), height=4, width=4 + 2.2 / len(protocols))
    for panel, (protocol, part) in zip(axes, protocols, strict=True):
        plot_levels(panel, part, models, bands)
        panel.set(title=f"Protocol: {protocol}", xlabel=xlabel, ylabel=ylabel)
    return with_legend(figure, models)


def cutoff_figure(leaderboard: pd.DataFrame) -> bytes:
    """Plot each model's NDCG@K against K."""
    rows = leaderboard[leaderboard["metric"].str.startswith("ndcg_at_")]
    return _by_protocol(rows.assign(level=rows["metric"].str.removeprefix("ndcg_at_").astype(int)), "K", "NDCG@K")


def dimension_figure(table: pd.DataFrame, metric: str) -> bytes:
    """Plot each model's metric against its dimension."""
    return _by_protocol(table[table["metric"] == metric], "Dimension", metric_label(metric))


def popularity_figure(table: pd.DataFrame, metric: str) -> bytes:
    """Plot each model's metric against the weight of the popularity regulariser."""
    rows = table[table["metric"] == metric]
    return _by_protocol(rows, "Weight of the popularity regulariser", metric_label(metric), bands=True)


def bias_figure(table: pd.DataFrame, metric: str) -> bytes:
    """Plot each model's log losses, metric and variances against the strength of exposure bias."""
    shown = ["preference_log_loss", "exposure_log_loss", metric, "variance", "ideal_variance"]
    models = sorted(table["model"].unique())
    figure, axes = panels(len(shown), height=3.4, width=4.2)
    for panel, name in zip(axes, shown, strict=True):
        plot_levels(panel, table[table["metric"] == name], models)
        panel.set(title=metric_label(name), xlabel="Strength of exposure bias")
        if name.endswith("variance") and panel.has_data():
            panel.set_yscale("log")
    return with_legend(figure, models)


def ablation_figure(table: pd.DataFrame, metric: str) -> bytes:
    """Plot the change in the metric when each part of a model is left out."""
    rows = table[(table["metric"] == metric) & (table["level"] != WHOLE)]
    rows = rows.assign(mean=rows["change"], ci_low=rows["change_low"], ci_high=rows["change_high"])
    parts = rows.assign(level="without " + rows["level"]).groupby(["model", "protocol"], sort=False)
    figure, axes = panels(len(parts), height=2.6, width=5.2, columns=2)
    for panel, ((model, protocol), part) in zip(axes, parts, strict=True):
        plot_intervals(panel, part, "level")
        panel.axvline(0, color=MUTED, linewidth=1)
        panel.set(title=f"{model}, protocol {protocol}", xlabel=f"Change in {metric_label(metric)}")
    return png(figure)


def leaderboard_figure(board: pd.DataFrame, metric: str) -> bytes:
    """Plot each model's metric with its interval, with a panel for each protocol."""
    protocols = board[board["metric"] == metric].groupby("protocol", sort=False)
    figure, axes = panels(len(protocols), height=1.2 + 0.3 * board["model"].nunique(), width=5.5)
    for panel, (protocol, rows) in zip(axes, protocols, strict=True):
        rows = rows.sort_values("mean", ascending=False)
        apart = rows["model"] == INFORMED
        plot_intervals(panel, pd.concat([rows[apart], rows[~apart]]), "model")
        if apart.any():
            panel.axhline(0.5, color=MUTED, linewidth=1, linestyle="--")
        panel.set(title=f"Protocol: {protocol}", xlabel=f"{metric_label(metric)}, with 95% interval")
    return png(figure)


def reliability_figure(bins: pd.DataFrame) -> bytes:
    """Plot the share clicked against the predicted preference, for each bin."""
    figure, [axes] = panels(1, height=3.8, width=4.4)
    top = 1.05 * max(bins["ci_high"].max(), bins["predicted"].max())
    axes.axline((0, 0), slope=1, color=MUTED, linewidth=1)
    axes.vlines(bins["predicted"], bins["ci_low"], bins["ci_high"], color=ACCENT)
    axes.plot(bins["predicted"], bins["observed"], color=ACCENT, marker="o", markersize=4)
    axes.set(xlabel="Predicted preference", ylabel="Share clicked, with 95% interval", xlim=(0, top), ylim=(0, top))
    return png(figure)


_CASES = ["clicked", "liked_unshown", "shown_unliked"]
_ROWS = {"exposure_of_shown_nonclicks": "shown,\nnot clicked", "exposure_of_unlogged_pairs": "not in\nthe log"}
_POPULARITY = "Items, by tenths of popularity"


def exposure_figure(table: pd.DataFrame, metric: str) -> bytes:
    """Plot each model's exposure by item popularity and user activity, and the share of each case."""
    models, columns = table.groupby("model", sort=False), 4 if table["measure"].isin(_ROWS).any() else 3
    figure, axes = panels(columns * len(models), height=2.8, width=3.3, columns=columns)
    for index, (model, rows) in enumerate(models):
        row_axes = axes[columns * index : columns * (index + 1)]
        _plot_by_popularity(row_axes[0], rows, ["exposure"])
        row_axes[0].set_title(f"{model}: exposure")
        _plot_by_popularity(row_axes[1], rows, _CASES)
        row_axes[1].set_title("Share of each case")
        row_axes[1].legend(frameon=False, fontsize=8)

        grid = rows[rows["activity"] > 0].pivot(index="activity", columns="popularity", values="mean")
        figure.colorbar(row_axes[2].pcolormesh(grid.columns, grid.index, grid, cmap="Blues"))
        row_axes[2].set(title="Exposure", xlabel=_POPULARITY, ylabel="Users, by tenths of activity")
        if columns == 4:
            means = rows.set_index("measure").loc[list(_ROWS), "mean"]
            row_axes[3].bar_label(row_axes[3].bar(list(_ROWS.values()), means, color=[ACCENT, MUTED]), fmt="%.3f")
            row_axes[3].margins(y=0.12)
            row_axes[3].set_title("Mean exposure")
    return png(figure)


def _plot_by_popularity(axes: Axes, rows: pd.DataFrame, measures: list[str]) -> None:
    for measure in measures:
        series = rows[(rows["measure"] == measure) & (rows["activity"] == 0)]
        axes.plot(series["popularity"], series["mean"], marker=".", label=measure)
        axes.fill_between(series["popularity"], series["ci_low"], series["ci_high"], alpha=0.2, linewidth=0)
    axes.set(xlabel=_POPULARITY, ylim=(0, None))
