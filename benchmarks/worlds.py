"""A second generator, which shares no code with the demo world's and holds no dense table, so it can be any size.

Users fall into segments. An old recommender draws each segment's items by a heavy-tailed promotion and by the
segment's taste. Users click what they are shown and like. With `bait`, they also click what they do not like, more
on some items than on others, which breaks ReCRec's assumption that a click means a liking.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

_TASTES, _SEGMENTS, _GENRES = 12, 64, 24


@dataclass(frozen=True)
class Market:
    seed: int
    users: int
    items: int
    shown_per_user: float
    skew: float = 0.9  # promotion falls as rank ** -skew
    targeting: float = 0.8
    bait: float = 0.0  # the mean chance of a click on what is not liked
    tested_users: int = 20_000

    def generate(self):
        """Impressions and randomly exposed rows (user, item, click), and the items' genres."""
        rng = np.random.default_rng(self.seed)

        def normal(*shape):
            return rng.standard_normal(shape, dtype=np.float32)

        segment, centres = rng.integers(_SEGMENTS, size=self.users), normal(_SEGMENTS, _TASTES)
        genre = rng.integers(_GENRES, size=self.items)
        tastes = 0.75 * centres[segment] + 0.66 * normal(self.users, _TASTES)
        traits = (0.6 * normal(_GENRES, _TASTES)[genre] + 0.8 * normal(self.items, _TASTES)) / _TASTES**0.5
        quality, mood = 0.4 * normal(_GENRES)[genre] + 0.6 * normal(self.items), 0.5 * normal(self.users)

        def likes(user, item):
            logit = 1.8 * np.einsum("ij,ij->i", tastes[user], traits[item]) + quality[item] + mood[user] - 2
            return rng.random(len(user), dtype=np.float32) < expit(logit)

        rank = (0.5 * quality + normal(self.items)).argsort()[::-1].argsort()
        promotion = (rank + 10.0) ** -self.skew
        counts = 1 + rng.poisson((self.shown_per_user - 1) * rng.lognormal(-0.32, 0.8, self.users))
        baited = 2 * self.bait * rng.beta(0.7, 0.7, self.items)
        parts = []
        for index, centre in enumerate(centres):
            members = np.flatnonzero(segment == index)
            weights = (promotion * np.exp(self.targeting * traits @ centre)).cumsum()
            drawn = np.searchsorted(weights, weights[-1] * rng.random(counts[members].sum()))
            user, item = np.divmod(np.unique(members.repeat(counts[members]) * self.items + drawn), self.items)
            click = likes(user, item) | (rng.random(len(user)) < baited[item])
            parts.append(pd.DataFrame({"user": user.astype(np.int32), "item": item.astype(np.int32), "click": click}))

        user = np.arange(min(self.users, self.tested_users)).repeat(20)
        item = rng.integers(self.items, size=len(user))
        random = pd.DataFrame({"user": user, "item": item, "click": likes(user, item)})
        genres = pd.DataFrame({"item": np.arange(self.items), "genre": [f"genre{number}" for number in genre]})
        return pd.concat(parts, ignore_index=True), random.drop_duplicates(["user", "item"]), genres
