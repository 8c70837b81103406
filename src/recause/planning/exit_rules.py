"""When a user leaves. Policies may ask a rule yes or no, and never see what it was made from."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

from recause.config import Config
from recause.storage import Stored


class ExitConfig(Config):
    by: Literal["tags", "distance"] = "tags"
    window: int = Field(3, ge=1, description="How many recent items count")
    tolerance: int = Field(1, ge=0, description="The user leaves if more of them than this are like the item")
    distance: float = Field(6, gt=0, description="Under `distance`, closer reward columns than this are alike")


class ExitRule(Stored):
    """The user leaves after an item if, for one of its `groups`, over `tolerance` recent items `mark` it."""

    marks: Tensor  # [items, groups] of bool
    groups: Tensor | None  # [items, groups] of bool; None if each item is its own group
    window: int
    tolerance: int
    short_start: bool  # the published environments look back min(t, window - t) items while t < window

    def ends(self, history: Tensor) -> Tensor:
        """history [sessions, steps] -> whether each item would be the last: [sessions, items]."""
        step = history.shape[1]
        length = min(step, self.window - step if self.short_start and step < self.window else self.window)
        crowded = self.marks[history[:, step - length :]].sum(1, dtype=torch.int16) > self.tolerance
        return crowded if self.groups is None else crowded.float() @ self.groups.float().T > 0


def make_exit_rule(config: ExitConfig, tags: Tensor, reward: Tensor, published: bool) -> ExitRule:
    """tags [items, tags] of bool; reward [users, items], the true table."""
    if config.by == "tags":
        marks, groups = tags, tags
    else:
        columns = reward.T.double()
        marks, groups = torch.cdist(columns, columns).float() < config.distance, None
    return ExitRule(marks=marks, groups=groups, window=config.window, tolerance=config.tolerance, short_start=published)
