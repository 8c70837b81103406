"""Trained planners: one for each variant of the simulator and each checkpoint."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import pandas as pd
from torch import Tensor

from recause.planning.outlook import SimulatorConfig
from recause.planning.ppo import PPOConfig, train
from recause.storage import Stored


class Planners(Stored):
    simulator: SimulatorConfig
    config: PPOConfig
    weights: list[dict[str, dict[str, Tensor]]]  # by variant, then by round
    curve: pd.DataFrame  # PPO's diagnostics per round, for the first variant

    @classmethod
    def trained(cls, agents: Sequence[Any], simulator: SimulatorConfig, config: PPOConfig, seed: int) -> Self:
        curves, weights = zip(*(train(agent, config, seed) for agent in agents), strict=True)
        return cls(simulator=simulator, config=config, weights=list(weights), curve=curves[0])

    def restore(self, agents: Sequence[Any]) -> Iterator[tuple[str, Any]]:
        """Each planner and its label. An agent is reused, so finish with one before drawing the next."""
        for agent, checkpoints in zip(agents, self.weights, strict=True):
            for number, weights in checkpoints.items():
                agent.load_state_dict(weights)
                yield f"{agent.variant} round={number}", agent
