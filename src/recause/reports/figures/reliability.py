"""Predicted preference against what happened."""

import pandas as pd

from recause.reports.figures.style import ACCENT, MUTED, panels, png


def reliability_figure(bins: pd.DataFrame) -> bytes:
    figure, [axes] = panels(1, height=3.8, width=4.4)
    top = 1.05 * max(bins["ci_high"].max(), bins["predicted"].max())
    axes.axline((0, 0), slope=1, color=MUTED, linewidth=1)
    axes.vlines(bins["predicted"], bins["ci_low"], bins["ci_high"], color=ACCENT)
    axes.plot(bins["predicted"], bins["observed"], color=ACCENT, marker="o", markersize=4)
    axes.set(xlabel="Predicted preference", ylabel="Share clicked, with 95% interval", xlim=(0, top), ylim=(0, top))
    return png(figure)
