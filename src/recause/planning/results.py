"""Playing a policy for every user in every mode, and the tidy tables that compare policies."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
import pandas as pd
import torch

from recause.data.columns import ITEM, REWARD, USER
from recause.evaluation.intervals import compare_pairs, interval, resampled_means
from recause.planning.environment import Environment, Mode
from recause.planning.policies.core import Policy
from recause.storage import Stored

MODES: tuple[Mode, ...] = get_args(Mode)

_CELLS_PER_BATCH = 1 << 22


class Played(Stored):
    policy: str
    seed: int
    protocol: str
    n_items: int
    steps: pd.DataFrame  # mode, user, step, item, reward

    def per_user(self, mode: Mode) -> pd.DataFrame:
        steps = self.steps[self.steps["mode"] == mode]
        return steps.groupby(USER)[REWARD].agg(reward="sum", length="size")

    def coverage(self, mode: Mode) -> float:
        return float(self.steps.loc[self.steps["mode"] == mode, ITEM].nunique() / self.n_items)

    def metrics(self, mode: Mode) -> dict[str, float]:
        reward, length = self.per_user(mode).mean()
        return {
            "reward": reward,
            "length": length,
            "reward_per_step": reward / length,
            "coverage": self.coverage(mode),
        }


def play_all(policy: Policy, knowledge: Any, world: Environment, seed: int) -> Played:
    generator = torch.Generator().manual_seed(seed)
    n_users, n_items = world.interest.shape
    tables = []
    for mode in MODES:
        for users in torch.arange(n_users).split(max(1, _CELLS_PER_BATCH // n_items)):
            sessions = world.play(policy.start(knowledge, generator), users, mode)
            row, step = (torch.arange(sessions.horizon) < sessions.length[:, None]).nonzero().T
            columns = {
                USER: users[row],
                "step": step,
                ITEM: sessions.items[row, step],
                REWARD: sessions.rewards[row, step],
            }
            tables.append(
                pd.DataFrame({"mode": mode, **{name: part.numpy() for name, part in columns.items()}})
            )
    steps = pd.concat(tables, ignore_index=True).astype({"mode": "category"})
    return Played(
        policy=policy.name, seed=seed, protocol=world.rules.config.protocol, n_items=n_items, steps=steps
    )


def _by_policy(results: Sequence[Played]) -> dict[str, list[Played]]:
    names = dict.fromkeys(result.policy for result in results)
    return {name: [result for result in results if result.policy == name] for name in names}


def planning_table(environment: str, results: Sequence[Played]) -> pd.DataFrame:
    """Coverage belongs to all users together, so its interval is over seeds alone."""
    rows = []
    for mode in MODES:
        for policy, seeds in _by_policy(results).items():
            values = np.stack([played.per_user(mode).to_numpy().T for played in seeds], axis=1)
            coverage = np.array([[played.coverage(mode)] for played in seeds])
            (reward, length), (rewards, lengths) = values.mean((1, 2)), resampled_means(values)
            estimates = {
                "reward": (reward, rewards),
                "length": (length, lengths),
                "reward_per_step": (reward / length, rewards / lengths),
                "coverage": (coverage.mean(), resampled_means(coverage)),
            }
            labels = {
                "environment": environment,
                "protocol": seeds[0].protocol,
                "mode": mode,
                "policy": policy,
            }
            for metric, (mean, resamples) in estimates.items():
                rows.append(
                    {**labels, "metric": metric, "mean": mean, **interval(resamples), "seeds": len(seeds)}
                )
    return pd.DataFrame(rows)


def planning_comparisons(environment: str, results: Sequence[Played]) -> pd.DataFrame:
    tables = []
    for mode in MODES:
        rewards = {
            policy: np.stack([played.per_user(mode)["reward"] for played in seeds])
            for policy, seeds in _by_policy(results).items()
        }
        pairs = compare_pairs(rewards)
        labels = {
            "environment": environment,
            "protocol": results[0].protocol,
            "mode": mode,
            "metric": "reward",
        }
        tables.append(pd.DataFrame(labels, index=pairs.index).join(pairs))
    return pd.concat(tables, ignore_index=True)
