"""The slides' analyses of a log and of its user model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from recause.data.columns import ITEM, REWARD, USER
from recause.data.log import Log
from recause.evaluation.intervals import interval, resampled_means, summarise
from recause.planning.overexposure import Timeline
from recause.planning.users.model import UserModel

RECENT = 10
_MOST_SIMILAR = 5
_SECONDS = {
    "10 s": 10,
    "30 s": 30,
    "1 min": 60,
    "3 min": 180,
    "10 min": 600,
    "1 h": 3600,
    "1 day": 86_400,
    "more": np.inf,
}
_LEAST_ROWS = 30
_GROUPS = 5


def analyse_satisfaction(log: Log) -> pd.DataFrame:
    """Tabulate satisfaction by how many of a user's last ten items share a tag with this one, and how long ago.

    `mean` is measured from each user's own mean, since heavy users both see more repeats and differ in how they
    watch. It is an association. Only rows with ten before them count, and intervals resample users.
    """
    timeline = Timeline(log, np.inf)
    similar, since = np.zeros(len(log.rows), int), np.full(len(log.rows), np.nan)
    for row, elapsed, _ in timeline.similar_pairs(steps=RECENT):
        similar[row] += 1
        since[row] = np.fmin(since[row], elapsed)
    kept = timeline.rows_after(RECENT)
    names = [*map(str, range(_MOST_SIMILAR)), f"{_MOST_SIMILAR}+"]
    factors = {
        "similar_items": pd.cut(similar[kept], [*range(-1, _MOST_SIMILAR), np.inf], labels=names),
        "time_since_similar": pd.cut(since[kept], [0, *_SECONDS.values()], labels=list(_SECONDS)),
    }
    signals = log.rows[[REWARD]] if log.signals is None else log.rows[[REWARD]].join(log.signals)
    user, rows = log.rows[USER].to_numpy()[kept], []
    for signal, every in signals.items():
        values = every.iloc[kept].astype(float)
        centred = (values - values.groupby(user).transform("mean")).to_numpy()
        for factor, levels in factors.items():
            for code, level in enumerate(levels.categories):
                inside = levels.codes == code
                if inside.sum() >= _LEAST_ROWS:
                    owner = pd.factorize(user[inside])[0]
                    sums, counts = resampled_means(
                        np.stack([np.bincount(owner, centred[inside]), np.bincount(owner)])[:, None]
                    )
                    estimate = {
                        "mean": centred[inside].mean(),
                        **interval(sums / counts),
                        "raw_mean": values[inside].mean(),
                    }
                    rows.append({"signal": signal, "factor": factor, "level": level, **estimate, "rows": inside.sum()})
    return pd.DataFrame(rows, columns=["signal", "factor", "level", "mean", "ci_low", "ci_high", "raw_mean", "rows"])


def analyse_fatigue(log: Log, fits: Sequence[UserModel]) -> pd.DataFrame:
    """Tabulate learned sensitivity by fifths of user activity, and unendurableness by fifths of item popularity."""
    tables = [pd.DataFrame(columns=["measure", "against", "level", "mean", "ci_low", "ci_high", "seeds"])]
    for measure, against, column in (("sensitivity", "activity", USER), ("unendurableness", "popularity", ITEM)):
        counts = log.rows[column].value_counts().sort_index()
        if fits[0].fatigue is None or len(counts) < _GROUPS:
            continue
        values = np.stack([getattr(fit.fatigue, measure).numpy(force=True)[counts.index] for fit in fits])
        group = pd.qcut(counts.rank(method="first"), _GROUPS, labels=False).to_numpy()
        means = pd.concat([summarise(values[None, :, group == level]) for level in range(_GROUPS)], ignore_index=True)
        tables.append(means.assign(measure=measure, against=against, level=range(1, _GROUPS + 1)))
    return pd.concat(tables[1:] or tables, ignore_index=True)[tables[0].columns]
