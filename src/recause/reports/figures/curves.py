"""Learning curves."""

from functools import cache
from io import BytesIO

import pandas as pd
from matplotlib.figure import Figure

from recause.reports.figures.style import ACCENT, panels

_SHOWN = "^(validation_|click_loss|ranker_loss|simulated_reward|entropy)"


def curve_figure(curve: pd.DataFrame) -> bytes:
    """Plot the main columns of a learning curve against its first column, as a PNG. Not thread-safe."""
    series = curve.set_index(curve.columns[0]).filter(regex=_SHOWN)
    figure, picture = _blank(len(series.columns)), BytesIO()
    for panel, (name, values) in zip(figure.axes, series.items(), strict=False):
        points = values.dropna()
        panel.lines[0].set_data(points.index, points)
        panel.relim()
        panel.autoscale_view()
        panel.title.set_text(str(name).replace("_", " ").replace("/", ", "))
        panel.set_xlabel(series.index.name)
    figure.savefig(picture, format="png", dpi=80, pil_kwargs={"compress_level": 1})
    return picture.getvalue()


@cache
def _blank(count: int) -> Figure:
    """Return a cached figure with `count` empty panels.

    A run draws dozens of curves, and making and laying out the axes would take most of the time.
    """
    figure, axes = panels(count, fit=False)
    figure.subplots_adjust(left=0.17 / len(axes), right=0.97, bottom=0.16, top=0.89, wspace=0.25)
    for panel in axes:
        panel.plot([], color=ACCENT, marker=".")
        panel.locator_params(nbins=5)
        panel.set_title("", y=1)
        panel.xaxis.set_label_coords(0.5, -0.13)
        panel.yaxis.set_label_coords(0, 0.5)
    return figure
