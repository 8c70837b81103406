"""Playing a policy for every user in every mode."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, get_args

import numpy as np
import pandas as pd
import torch
from pydantic import Field

from recause import devices
from recause.data.columns import ITEM, REWARD, USER
from recause.data.splits import FOLDS, user_folds
from recause.planning.environment import Environment, Mode, Sessions
from recause.planning.policies.core import Policy
from recause.storage import Stored

MODES: tuple[Mode, ...] = get_args(Mode)

_CELLS_PER_BATCH = 5_000_000
_RATES = {"reward_per_step": REWARD, "concentration": "dominant", "similarity": "similarity"}


class SessionResults(Stored):
    """Every step that one policy played in one environment.

    `steps` has mode, seed, user, step, reward and left; with a catalogue, also item, dominant and similarity.
    """

    KIND = "Played"

    environment: str
    protocol: str
    policy: str
    n_items: int | None
    steps: pd.DataFrame
    choices: dict[str, list[str]] = Field({}, description="By mode, each fold's variant, where there were several")

    @classmethod
    def of(
        cls,
        environment: str,
        protocol: str,
        policy: str,
        n_items: int | None,
        seed: int,
        tables: Mapping[str, Mapping[str, pd.DataFrame]],
    ) -> Self:
        """Collect one seed's step `tables`, which are by mode and then by contender."""
        picks = {mode: _cross_fitted(by_contender) for mode, by_contender in tables.items()}
        steps = pd.concat([table.assign(mode=mode, seed=seed) for mode, (table, _) in picks.items()], ignore_index=True)
        return cls(
            environment=environment,
            protocol=protocol,
            policy=policy,
            n_items=n_items,
            steps=steps.astype({"mode": pd.CategoricalDtype(list(tables))}),
            choices={mode: labels for mode, (_, labels) in picks.items() if len(tables[mode]) > 1},
        )

    @classmethod
    def gathered(cls, seeds: Sequence[Self]) -> Self:
        """Join the results of several seeds."""
        steps = pd.concat([seed.steps for seed in seeds], ignore_index=True)
        return seeds[0].model_copy(update={"steps": steps, "choices": {}})

    @property
    def rates(self) -> dict[str, str]:
        """The metrics that are a column's mean over all steps."""
        return {metric: column for metric, column in _RATES.items() if column in self.steps}

    def per_user(self) -> pd.DataFrame:
        """Return each session's length, and its sum of each column in `rates`."""
        sessions = self.steps.groupby(["mode", "seed", USER])
        return sessions[list(self.rates.values())].sum().assign(length=sessions.size()).astype(float)

    def coverage(self) -> pd.Series | None:
        """Return the share of items that were played, by mode and seed, or None without a catalogue."""
        return self.steps.groupby(["mode", "seed"])[ITEM].nunique() / self.n_items if self.n_items else None

    def means(self) -> pd.DataFrame:
        """Return each metric's mean, in a row per mode."""
        sums, coverage = self.per_user().groupby("mode").mean(), self.coverage()
        means = sums[[REWARD, "length"]].assign(
            **{name: sums[column] / sums["length"] for name, column in self.rates.items()}
        )
        if coverage is not None:
            means.insert(3, "coverage", coverage.groupby("mode").mean())
        return means


def step_table(users: torch.Tensor, length: torch.Tensor, left: torch.Tensor, **columns: torch.Tensor) -> pd.DataFrame:
    """Build a table with a row for each step that was played. `columns` are [sessions, steps]."""
    row, step = (torch.arange(columns[REWARD].shape[1]) < length[:, None]).nonzero().T
    table = {USER: users[row].int(), "step": step.int(), "left": left[row] & (step == length[row] - 1)}
    table |= {name: column[row, step] for name, column in columns.items()}
    return pd.DataFrame({name: column.numpy(force=True) for name, column in table.items()})


def _cross_fitted(tables: Mapping[str, pd.DataFrame]) -> tuple[pd.DataFrame, list[str]]:
    """Keep each fold's sessions under the contender that earned the other folds most, as in an A/B test."""
    rewards = np.stack([table.groupby(USER)[REWARD].sum() for table in tables.values()])
    fold = user_folds(rewards.shape[1], np.random.default_rng(0))
    chosen = np.array([rewards[:, fold != tested].sum(1).argmax() for tested in range(FOLDS)])
    kept = [table[chosen[fold[table[USER]]] == index] for index, table in enumerate(tables.values())]
    return pd.concat(kept).sort_values([USER, "step"]), [list(tables)[index] for index in chosen]


def play_all(
    policy: Policy, contenders: Iterable[tuple[str, Any]], world: Environment, seed: int, modes: Sequence[Mode] = MODES
) -> SessionResults:
    """Play a policy for every user in each of `modes`.

    `contenders` are labelled versions of what the policy takes, such as its planner at each checkpoint.
    """
    tables: dict[str, dict[str, pd.DataFrame]] = {mode: {} for mode in modes}
    for label, knowledge in contenders:
        for mode in modes:
            tables[mode][label] = _play(policy, knowledge, world, mode, seed)
    rules = world.rules
    return SessionResults.of(rules.name, rules.protocol, policy.name, len(rules.tags), seed, tables)


def total_reward(policy: Policy, knowledge: Any, world: Environment, mode: Mode, seed: int) -> float:
    return float(_play(policy, knowledge, world, mode, seed)[REWARD].sum())


@torch.inference_mode()
def _play(policy: Policy, knowledge: Any, world: Environment, mode: Mode, seed: int) -> pd.DataFrame:
    start = policy.knowing(knowledge, devices.generator(seed))
    n_users, n_items = world.interest.shape
    batches = torch.arange(n_users).split(max(1, _CELLS_PER_BATCH // n_items))
    return pd.concat([_describe(world.play(start, users, mode)) for users in batches], ignore_index=True)


def _describe(sessions: Sessions) -> pd.DataFrame:
    items, rules = sessions.items, sessions.rules
    played = rules.shortlist(items)
    earlier = torch.stack([played.similarity(item)[:, :step].sum(1) for step, item in enumerate(items.T)], dim=1)
    return step_table(
        sessions.users,
        sessions.length,
        sessions.left,
        item=items.int(),
        reward=sessions.rewards,
        dominant=rules.dominant[items],
        similarity=earlier / torch.arange(sessions.horizon).clamp_min(1),
    )
