"""What is popular, and what is rising or fading."""

from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from recause.signals.core.events import halved
from recause.signals.core.histories import Histories
from recause.signals.core.scores import Chart, PerItem, PerUser, Scores
from recause.signals.core.signal import Past, Signal

_HALF_LIVES = {"long": 2.0, "medium": 0.5, "short": 0.125, "latest": 0.03}  # in horizons
CHARTS = ("overall", "medium", "latest", "lately")  # the shares that propose candidates
_RISING = np.log(2)


class Trend(Signal):
    """Each item's share of the clicks at several half-lives. A user counts once for an item."""

    name = "trend"

    shares: dict[str, np.ndarray]  # as logarithms, with 0 for the mean item's
    facts: dict[str, np.ndarray]  # how active its users are, its age, and the changes between shares

    @classmethod
    def fit(cls, past: Past) -> Self:
        clicks = past.events.clicks.distinct
        overall = clicks.sum_per_item(clicks.weight)
        shares = {"overall": (overall + 0.5) / (overall + 0.5).sum()}
        facts = {"activity": clicks.sum_per_item(np.log1p(clicks.per_user)[clicks.user]) / (clicks.per_item + 0.5)}

        def share(weight: np.ndarray) -> np.ndarray:
            counts = clicks.sum_per_item(clicks.weight * weight)
            return (counts + shares["overall"] + 0.05) / (counts.sum() + 1 + 0.05 * len(counts))

        if clicks.clock.kind != "none":
            shares["lately"] = share(halved(clicks.later_rows, 4))  # among each user's last items
        if clicks.clock.kind == "time":
            shares |= {name: share(halved(clicks.ages, half_life)) for name, half_life in _HALF_LIVES.items()}
            first, last = np.zeros(len(overall), np.float32), np.full(len(overall), 20, np.float32)
            np.maximum.at(first, past.events.item, past.events.ages)
            np.minimum.at(last, clicks.item, clicks.ages)
            facts |= {"age": np.log(np.minimum(first, 4) + 0.01), "idle": np.log(last + 0.01)}
        shares = {name: np.log(values * len(values), dtype=np.float32) for name, values in shares.items()}
        facts |= {f"rise_{shorter}": shares[shorter] - shares[longer] for longer, shorter in pairwise(shares)}
        return cls(shares=shares, facts=facts)

    def scores(self, histories: Histories) -> dict[str, Scores]:
        items = histories.items
        popularity = items.sum_per_user(self.shares["overall"][items.item]) / (items.per_user + 0.5)
        return {**self._per_item, "mainstream": PerUser(popularity)}

    def reasons(self, histories: Histories, user: np.ndarray, item: np.ndarray, ids: np.ndarray) -> np.ndarray:
        overall = self.shares["overall"][item]
        recent = self.shares.get("medium", self.shares["overall"])[item]
        period = histories.clock.period(2 * _HALF_LIVES["medium"])
        popular = f"popular {period}" if "medium" in self.shares else "popular"
        return np.select([recent <= 0, recent - overall > _RISING], ["", f"rising {period}"], popular)

    @cached_property
    def _per_item(self) -> dict[str, Scores]:
        return {
            name: Chart(values, np.argsort(-values, kind="stable")) if name in CHARTS else PerItem(values)
            for name, values in (self.shares | self.facts).items()
        }


SIGNALS = [Trend]
