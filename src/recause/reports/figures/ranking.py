"""Figures that compare models."""

import pandas as pd

from recause.reports.figures.style import MUTED, panels, plot_intervals, png
from recause.reports.tables import INFORMED, metric_label


def leaderboard_figure(board: pd.DataFrame, metric: str) -> bytes:
    protocols = board[board["metric"] == metric].groupby("protocol", sort=False)
    figure, axes = panels(len(protocols), height=1.2 + 0.3 * board["model"].nunique(), width=5.5)
    for own, (protocol, rows) in zip(axes, protocols, strict=True):
        rows = rows.sort_values("mean", ascending=False)
        apart = rows["model"] == INFORMED
        plot_intervals(own, pd.concat([rows[apart], rows[~apart]]), "model")
        if apart.any():
            own.axhline(0.5, color=MUTED, linewidth=1, linestyle="--")
        own.set(title=f"Protocol: {protocol}", xlabel=f"{metric_label(metric)}, with 95% interval")
    return png(figure)
