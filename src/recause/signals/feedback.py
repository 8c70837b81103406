"""How rows went, in a log of impressions, grades or events."""

from typing import Self

import numpy as np

from recause.signals.core.events import halved
from recause.signals.core.histories import Histories
from recause.signals.core.scores import PerItem, PerPair, PerUser, Scores
from recause.signals.core.signal import Past, Signal

_PRIOR_ROWS = 10


class Feedback(Signal):
    """Each item's mean weight and click rate, and how the user's own rows on it went, such as a cart or a skip."""

    name = "feedback"

    facts: dict[str, np.ndarray]

    @classmethod
    def suits(cls, past: Past) -> bool:
        return bool(np.ptp(past.events.weight))

    @classmethod
    def fit(cls, past: Past) -> Self:
        events = past.events
        freshness = halved(events.ages, 1) if events.clock.kind == "time" else np.ones(len(events))
        rows = events.sum_per_item(freshness)

        def above_usual(values: np.ndarray) -> np.ndarray:
            return events.sum_per_item(freshness * (values - np.average(values, weights=freshness))) / (
                rows + _PRIOR_ROWS
            )

        facts = {"weight": above_usual(events.weight), "click_rate": above_usual(events.weight > 0)}
        return cls(facts=facts | {"rows": np.log1p(rows * len(rows) / rows.sum())})

    def scores(self, histories: Histories) -> dict[str, Scores]:
        events = histories.events
        return {
            **{name: PerItem(values) for name, values in self.facts.items()},
            "best": PerPair(events.distinct.matrix(events.distinct.weight)),
            "recent": PerPair(events.summed(events.weight * halved(events.later_rows, 4))),
            "passes": PerPair(events.summed(events.weight == 0)),
            "dislikes": PerPair(events.summed(events.weight < 0)),
            "user_weight": PerUser(events.sum_per_user(events.weight) / (events.per_user + 2)),
        }

    def reasons(self, histories: Histories, user: np.ndarray, item: np.ndarray, ids: np.ndarray) -> np.ndarray:
        return np.where(self.facts["weight"][item] > 0, "well received by others", "")


SIGNALS = [Feedback]
