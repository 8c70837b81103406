"""How active the user is, which tells the ranker how far to trust the other signals."""

from typing import Self

import numpy as np

from recause.signals.core.events import halved
from recause.signals.core.histories import Histories
from recause.signals.core.scores import PerUser, Scores
from recause.signals.core.signal import Past, Signal


class History(Signal):
    """The size and age of a user's history. These are the same for all of their candidates, and propose none."""

    name = "history"

    @classmethod
    def fit(cls, past: Past) -> Self:
        return cls()

    def scores(self, histories: Histories) -> dict[str, Scores]:
        clicks = histories.events.clicks
        facts = {"items": np.log1p(histories.items.per_user)}
        if histories.clock.kind != "none":
            facts["basket"] = np.log1p(clicks.sum_per_user(clicks.later_rows == 0))
            facts["visits"] = np.log1p(clicks.sum_per_user(clicks.opens_moment))
        if histories.clock.kind == "time":
            idle = np.full(len(histories), 20, np.float32)
            np.minimum.at(idle, clicks.user, clicks.ages)
            facts |= {"idle": np.log(idle + 0.01), "lately": np.log1p(clicks.sum_per_user(halved(clicks.ages, 0.5)))}
        return {name: PerUser(values) for name, values in facts.items()}


SIGNALS = [History]
