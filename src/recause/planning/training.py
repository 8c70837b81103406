"""Trained planners: one for each variant of the simulator and each kept round."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, Self

import pandas as pd
from torch import Tensor

from recause.planning.belief import SimulatorConfig
from recause.planning.ppo import PPOConfig, Progress, Trainer
from recause.storage import Stored


class Checkpoint(Stored):
    """The training progress of each variant. All but the last are finished."""

    variants: list[Progress]


class Checkpoints(Protocol):
    """Where one training, of given inputs, keeps its latest checkpoint."""

    def latest(self) -> Checkpoint | None: ...

    def offer(self, make: Callable[[], Checkpoint]) -> None:
        """Make and keep a checkpoint if one is due. Called after each round."""


# Takes all that a training depends on.
CheckpointStore = Callable[..., Checkpoints]


class Planners(Stored):
    """The trained weights of a planner for each variant of the simulator and each kept round."""

    simulator: SimulatorConfig
    config: PPOConfig
    weights: list[dict[str, dict[str, Tensor]]]  # by variant, then by round
    curve: pd.DataFrame  # PPO's diagnostics per round, for the first variant

    @classmethod
    def trained(
        cls,
        agents: Sequence[Any],
        simulator: SimulatorConfig,
        config: PPOConfig,
        seed: int,
        checkpoints: Checkpoints | None = None,
    ) -> Self:
        """Train each agent by PPO, resuming from the latest checkpoint if there is one."""
        trainers = [Trainer(agent, config, seed) for agent in agents]
        if checkpoints and (latest := checkpoints.latest()):
            for trainer, progress in zip(trainers, latest.variants, strict=False):
                trainer.resume(progress)
        for trainer in trainers:
            while not trainer.finished:
                trainer.train_round()
                if checkpoints:
                    checkpoints.offer(
                        lambda: Checkpoint(variants=[started.progress() for started in trainers if started.curve])
                    )
        weights = [trainer.kept for trainer in trainers]
        return cls(simulator=simulator, config=config, weights=weights, curve=pd.DataFrame(trainers[0].curve))

    def restore(self, agents: Sequence[Any]) -> Iterator[tuple[str, Any]]:
        """Yield each planner's label and agent. An agent is reused, so finish with one before drawing the next."""
        for agent, kept in zip(agents, self.weights, strict=True):
            for number, weights in kept.items():
                agent.load_state_dict(weights)
                yield f"{agent.variant} round={number}", agent
