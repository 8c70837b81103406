"""The rules by which a user leaves. A policy that asks one about an item before playing it is informed."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import embedding

from recause.config import Config
from recause.planning.tags import Shortlist
from recause.storage import Stored


class ExitConfig(Config):
    by: Literal["tags", "distance"] = "tags"
    window: int = Field(3, ge=1, description="How many recent items count")
    tolerance: int = Field(1, ge=0, description="The user leaves if more of them than this are like the item")
    distance: float = Field(6, gt=0, description="Under `distance`, closer reward columns than this are alike")


class ExitRule(Stored):
    """Decides when a user leaves.

    The user leaves after an item if, for one of its groups, over `tolerance` recent items mark it.
    """

    marks: Tensor  # [items, groups] of bool
    by_tags: bool  # an item's groups are its tags; otherwise each item is its own group
    window: int
    tolerance: int
    short_start: bool  # the published environments look back min(t, window - t) items while t < window

    def crowded(self, history: Tensor) -> Tensor:
        """Return which groups are over the tolerance after history [sessions, steps]: [sessions, groups]."""
        step = history.shape[1]
        length = min(step, self.window - step if self.short_start and step < self.window else self.window)
        return embedding(history[:, step - length :], self.marks).sum(1, dtype=torch.int16) > self.tolerance

    def ends(self, crowded: Tensor, among: Shortlist) -> Tensor:
        """Whether each listed item would be the last: [sessions, listed items]."""
        return among.count(crowded) > 0 if self.by_tags else among.pick(crowded)

    def ends_with(self, crowded: Tensor, item: Tensor) -> Tensor:
        """Whether each session's `item` would be its last: [sessions]."""
        return (crowded & self.marks[item]).any(1) if self.by_tags else crowded.gather(1, item[:, None])[:, 0]


def make_exit_rule(config: ExitConfig, tags: Tensor, reward: Tensor, published: bool) -> ExitRule:
    """Build the exit rule from tags [items, tags] of bool, or by distance from the true reward [users, items]."""
    marks, by_tags = tags, config.by == "tags"
    if not by_tags:
        columns = reward.T.double()
        marks = torch.cdist(columns, columns).float() < config.distance
    return ExitRule(
        marks=marks, by_tags=by_tags, window=config.window, tolerance=config.tolerance, short_start=published
    )
