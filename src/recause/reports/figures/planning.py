"""Figures of the user model and the policies."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from recause.data.columns import ITEM, REWARD, USER
from recause.data.truth import Truth
from recause.planning.environment import EnvironmentSpec
from recause.planning.play import SessionResults
from recause.planning.users.model import UserModel
from recause.reports.figures.style import ACCENT, MUTED, panels, plot_intervals, png


def recovery_figure(model: UserModel, truth: Truth) -> bytes:
    """Plot the learned sensitivity and unendurableness against their planted values."""
    figure, axes = panels(2)
    for panel, name, whose in zip(axes, ("sensitivity", "unendurableness"), ("user", "item"), strict=True):
        panel.set(title=f"Each {whose}'s {name}", xlabel="Planted", ylabel="Learned", xscale="log", yscale="log")
        if model.fatigue and truth.boredom:
            panel.scatter(
                getattr(truth.boredom, name), getattr(model.fatigue, name).numpy(force=True), s=6, c=ACCENT, alpha=0.4
            )
        panel.axline((1, 1), (2, 2), color=MUTED, linewidth=1)
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_locator(LogLocator(base=2))
            axis.set_major_formatter(FormatStrFormatter("%g"))
            axis.set_minor_formatter(NullFormatter())
    return png(figure)


def planning_figure(table: pd.DataFrame) -> bytes:
    """Plot each policy's main session metrics, with intervals."""
    shown = [("no_repeat", "reward"), ("no_repeat", "coverage"), ("free", "reward")]
    if "no_repeat" not in set(table["mode"]):
        shown = [("free", "reward"), ("free", "length")]
    labels = {"reward": "Reward per session", "coverage": "Share of items played", "length": "Steps per session"}
    results = table.set_index(["mode", "metric", "policy"]).sort_index()
    order = results.loc[shown[0]].sort_values("mean", ascending=False).index
    figure, axes = panels(len(shown), height=1.2 + 0.3 * len(order), width=3.7)
    for panel, (mode, metric) in zip(axes, shown, strict=True):
        plot_intervals(panel, results.loc[mode, metric].loc[order].reset_index(), "policy")
        panel.set(title=f"Mode: {mode}", xlabel=labels[metric])
    return png(figure)


_USERS = 2
_COMMON_SHARE = 0.35  # a tag on more items than this says little about any


def sessions_figure(rules: EnvironmentSpec, user_seed: int, *results: SessionResults) -> bytes:
    """Draw each policy's sessions under the first seed, for users picked at random with `user_seed`."""
    users = np.random.default_rng(user_seed).permutation(results[0].steps[USER].max() + 1)[:_USERS]
    modes, who = ("free", "no_repeat"), "Simulated user" if rules.simulated else "User"
    tags = rules.tags.numpy(force=True)
    share = tags.mean(0)
    weights = tags * np.where(share > _COMMON_SHARE, 1e-6, share)
    main_tag = np.column_stack([weights, np.full(len(tags), 1e-9)]).argmax(1)
    figure, axes = panels(len(users) * len(modes), height=0.9 + 0.3 * len(results), width=5.6, columns=len(modes))
    for panel, (user, mode) in zip(axes, ((user, mode) for user in users for mode in modes), strict=True):
        _plot_sessions(panel, results, user, mode, main_tag, rules.config.horizon)
        panel.set(title=f"{who} {user}, mode {mode}", xlabel="Step", xlim=(0.3, rules.config.horizon + 4))
    return png(figure)


def _plot_sessions(
    axes: Axes, results: Sequence[SessionResults], user: int, mode: str, main_tag: np.ndarray, horizon: int
) -> None:
    highest = max(max(played.steps[REWARD].max() for played in results), 1e-6)
    for row, played in enumerate(results):
        steps = played.steps
        session = steps[(steps[USER] == user) & (steps["mode"] == mode) & (steps["seed"] == steps["seed"].min())]
        place, repeats = session["step"] + 1, session[ITEM].duplicated()
        colours = colormaps["tab20"](main_tag[session[ITEM]] % 20)
        axes.bar(place, -0.15 - 0.7 * session[REWARD] / highest, 0.9, row + 0.42, color=colours)
        axes.scatter(place[repeats], np.full(repeats.sum(), row + 0.32), s=3, c="black", zorder=3)
        ending = "left, " if len(session) < horizon else ""
        axes.text(place.max() + 0.9, row + 0.4, f"{ending}{session[REWARD].sum():.0f}", fontsize=8, va="baseline")
    axes.set_yticks(range(len(results)), [played.policy for played in results])
    axes.set_ylim(len(results) - 0.5, -0.5)
    axes.grid(False)
