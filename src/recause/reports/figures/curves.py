"""Learning curves."""

import pandas as pd
from matplotlib.figure import Figure

from recause.reports.figures.style import ACCENT, panels

_SHOWN = "^(validation_|click_loss|simulated_reward|entropy)"


def curve_figure(curve: pd.DataFrame) -> Figure:
    """The main columns of a curve, each against its first column. A run draws dozens, so margins are fixed."""
    series = curve.set_index(curve.columns[0]).filter(regex=_SHOWN)
    figure, axes = panels(len(series.columns), fit=False)
    figure.subplots_adjust(left=0.17 / len(axes), right=0.97, bottom=0.16, top=0.89, wspace=0.25)
    for own, (name, values) in zip(axes, series.items(), strict=True):
        own.plot(values.dropna(), color=ACCENT, marker=".")
        own.locator_params(nbins=5)
        own.set_title(str(name).replace("_", " ").replace("/", ", "), y=1)
        own.set_xlabel(series.index.name)
    return figure
