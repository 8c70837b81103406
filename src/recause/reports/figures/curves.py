"""Learning curves."""

from functools import cache
from io import BytesIO

import pandas as pd
from matplotlib.figure import Figure

from recause.reports.figures.style import ACCENT, panels

_SHOWN = "^(validation_|click_loss|simulated_reward|entropy)"


def curve_figure(curve: pd.DataFrame) -> bytes:
    """The main columns of a curve, each against its first column. Not for two threads at once."""
    series = curve.set_index(curve.columns[0]).filter(regex=_SHOWN)
    figure, picture = _blank(len(series.columns)), BytesIO()
    for own, (name, values) in zip(figure.axes, series.items(), strict=False):
        points = values.dropna()
        own.lines[0].set_data(points.index, points)
        own.relim()
        own.autoscale_view()
        own.title.set_text(str(name).replace("_", " ").replace("/", ", "))
        own.set_xlabel(series.index.name)
    figure.savefig(picture, format="png", dpi=80, pil_kwargs={"compress_level": 1})
    return picture.getvalue()


@cache
def _blank(count: int) -> Figure:
    """A run draws dozens, and making and laying out the axes would take most of the time."""
    figure, axes = panels(count, fit=False)
    figure.subplots_adjust(left=0.17 / len(axes), right=0.97, bottom=0.16, top=0.89, wspace=0.25)
    for own in axes:
        own.plot([], color=ACCENT, marker=".")
        own.locator_params(nbins=5)
        own.set_title("", y=1)
        own.xaxis.set_label_coords(0.5, -0.13)
        own.yaxis.set_label_coords(0, 0.5)
    return figure
