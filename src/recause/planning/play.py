"""Playing a policy for every user in every mode."""

from typing import Any, get_args

import pandas as pd
import torch

from recause.data.columns import ITEM, REWARD, USER
from recause.planning.environment import Environment, Mode
from recause.planning.policies.core import Policy
from recause.storage import Stored

MODES: tuple[Mode, ...] = get_args(Mode)

_CELLS_PER_BATCH = 1 << 22


class Played(Stored):
    policy: str
    protocol: str
    n_items: int
    steps: pd.DataFrame  # mode, seed, user, step, item, reward

    def per_user(self) -> pd.DataFrame:
        return self.steps.groupby(["mode", "seed", USER])[REWARD].agg(reward="sum", length="size")

    def coverage(self) -> pd.Series:
        return self.steps.groupby(["mode", "seed"])[ITEM].nunique() / self.n_items

    def means(self) -> pd.DataFrame:
        """A row per mode."""
        means = self.per_user().groupby("mode").mean()
        return means.assign(
            reward_per_step=means["reward"] / means["length"], coverage=self.coverage().groupby("mode").mean()
        )


def play_all(policy: Policy, knowledge: Any, world: Environment, seed: int) -> Played:
    generator = torch.Generator().manual_seed(seed)
    n_users, n_items = world.interest.shape
    tables = []
    for mode in MODES:
        for users in torch.arange(n_users).split(max(1, _CELLS_PER_BATCH // n_items)):
            sessions = world.play(policy.start(knowledge, generator), users, mode)
            row, step = (torch.arange(sessions.horizon) < sessions.length[:, None]).nonzero().T
            played = {USER: users[row], "step": step, ITEM: sessions.items[row, step]}
            columns = {name: part.int().numpy() for name, part in played.items()}
            tables.append(pd.DataFrame({"mode": mode, "seed": seed, **columns, REWARD: sessions.rewards[row, step]}))
    steps = pd.concat(tables, ignore_index=True).astype({"mode": pd.CategoricalDtype(MODES)})
    return Played(policy=policy.name, protocol=world.rules.config.protocol, n_items=n_items, steps=steps)
