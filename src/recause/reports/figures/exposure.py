"""The figure of what ReCRec inferred about exposure: a row of panels for each model."""

import pandas as pd
from matplotlib.axes import Axes

from recause.reports.figures.style import ACCENT, MUTED, panels, png

_CASES = ["clicked", "liked_unshown", "shown_unliked"]
_ROWS = {"exposure_of_shown_nonclicks": "shown,\nnot clicked", "exposure_of_unlogged_pairs": "not in\nthe log"}
_POPULARITY = "Items, by tenths of popularity"


def exposure_figure(table: pd.DataFrame, metric: str) -> bytes:
    models, columns = table.groupby("model", sort=False), 4 if table["measure"].isin(_ROWS).any() else 3
    figure, axes = panels(columns * len(models), height=2.8, width=3.3, columns=columns)
    for index, (model, rows) in enumerate(models):
        own = axes[columns * index : columns * (index + 1)]
        _plot_by_popularity(own[0], rows, ["exposure"])
        own[0].set_title(f"{model}: exposure")
        _plot_by_popularity(own[1], rows, _CASES)
        own[1].set_title("Share of each case")
        own[1].legend(frameon=False, fontsize=8)

        grid = rows[rows["activity"] > 0].pivot(index="activity", columns="popularity", values="mean")
        figure.colorbar(own[2].pcolormesh(grid.columns, grid.index, grid, cmap="Blues"))
        own[2].set(title="Exposure", xlabel=_POPULARITY, ylabel="Users, by tenths of activity")
        if columns == 4:
            means = rows.set_index("measure").loc[list(_ROWS), "mean"]
            own[3].bar_label(own[3].bar(list(_ROWS.values()), means, color=[ACCENT, MUTED]), fmt="%.3f")
            own[3].margins(y=0.12)
            own[3].set_title("Mean exposure")
    return png(figure)


def _plot_by_popularity(axes: Axes, rows: pd.DataFrame, measures: list[str]) -> None:
    for measure in measures:
        own = rows[(rows["measure"] == measure) & (rows["activity"] == 0)]
        axes.plot(own["popularity"], own["mean"], marker=".", label=measure)
        axes.fill_between(own["popularity"], own["ci_low"], own["ci_high"], alpha=0.2, linewidth=0)
    axes.set(xlabel=_POPULARITY, ylim=(0, None))
