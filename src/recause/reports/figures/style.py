"""The look that all figures share."""

from io import BytesIO

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from recause.reports.tables import is_ours

ACCENT, MUTED = "#0b6e99", "#7d8791"


def panels(
    count: int, height: float = 3.2, width: float = 4.2, columns: int = 3, fit: bool = True
) -> tuple[Figure, list[Axes]]:
    """Make a figure with a grid of `count` styled panels, each `width` by `height` inches. `fit` lays it out."""
    count = max(count, 1)  # a study may have nothing to show
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained" if fit else None)
    axes = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color="#e6e9ec")
        panel.set_axisbelow(True)
    return figure, axes


def plot_intervals(axes: Axes, rows: pd.DataFrame, names: str) -> None:
    """Draw a dot and an interval for each row, the first on top. ReCRec and CIRS are in colour."""
    ours = rows[names].map(is_ours)
    colours, places = [ACCENT if highlighted else MUTED for highlighted in ours], range(len(rows))
    axes.hlines(places, rows["ci_low"], rows["ci_high"], colors=colours, linewidth=2)
    axes.scatter(rows["mean"], places, c=colours, zorder=3, s=28)
    axes.set_yticks(places, rows[names])
    axes.locator_params(axis="x", nbins=6)
    axes.set_ylim(len(rows) - 0.5, -0.5)


def png(figure: Figure) -> bytes:
    buffer = BytesIO()
    figure.savefig(buffer, format="png", dpi=120)
    return buffer.getvalue()
