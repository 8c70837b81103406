"""Proximal policy optimisation (Schulman et al. 2017) in a simulator: rollout, advantage, update."""

import math
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from time import perf_counter
from typing import Annotated, Any, Literal, NamedTuple, Protocol

import torch
from pydantic import Field
from torch import Tensor

from recause import devices
from recause.adam import Adam
from recause.config import AS_LIST, Config
from recause.models.core.model import DivergedError
from recause.storage import Stored

# Each simulated user plays this many sessions in a row of the batch. Measuring each against its twins removes
# the differences between users, which are far larger than those between actions.
TWINS = 4


class NetworkConfig(Config):
    head: Literal["candidates", "softmax"] = Field("candidates", description="`softmax`, over all items, is CIRS's")
    width: int = Field(32, ge=8, le=1024, multiple_of=8)
    layers: int = Field(2, ge=1, le=16)


class PPOConfig(Config):
    rounds: int = Field(24, ge=1)
    checkpoints: Annotated[list[Annotated[float, Field(gt=0, le=1)]], AS_LIST] = Field(
        [1.0], description="Shares of the rounds. With several, each fold of users gets the other folds' best"
    )
    sessions: int = Field(128, ge=TWINS, multiple_of=TWINS, description="Simulated sessions per round")
    passes: int = Field(1, ge=1)
    minibatches: int = Field(2, ge=1)
    learning_rate: float = Field(0.006, gt=0)
    discount: float = Field(0.95, gt=0, le=1)
    trace_decay: float = Field(0.7, ge=0, le=1, description="Lambda of generalised advantage estimation")
    clip: float = Field(0.2, gt=0)
    value_weight: float = Field(2.0, ge=0)
    max_gradient_norm: float = Field(0.5, gt=0)
    network: NetworkConfig = NetworkConfig()


class Rollout(NamedTuple):
    """One round's simulated sessions.

    Tensors are [sessions, steps]. `replay(batch)` gives those sessions' log probabilities and values.
    """

    rewards: Tensor
    values: Tensor
    log_probabilities: Tensor
    live: Tensor
    replay: Callable[[slice], tuple[Tensor, Tensor]]


class Agent(Protocol):
    """A network with its simulator."""

    horizon: int
    reward_scale: float

    def parameters(self) -> Iterator[Tensor]: ...

    def state_dict(self) -> dict[str, Tensor]: ...

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> Any: ...

    def roll_out(self, count: int, generator: torch.Generator) -> Rollout: ...


class Progress(Stored):
    """All that a `Trainer` needs to go on as if it had never stopped."""

    weights: dict[str, Tensor]
    optimizer: list[Tensor]
    generator: Tensor
    curve: list[dict[str, int | float]]
    kept: dict[str, dict[str, Tensor]]


class Trainer:
    """Trains an agent by PPO, one round at a time."""

    def __init__(self, agent: Agent, config: PPOConfig, seed: int) -> None:
        self._agent, self._config = agent, config
        self._generator = devices.generator(seed)
        self._optimizer = Adam(agent.parameters(), config.learning_rate)
        self.curve: list[dict[str, float]] = []  # each round's diagnostics
        self.kept: dict[str, dict[str, Tensor]] = {}  # the weights after each round in `config.checkpoints`

    @property
    def finished(self) -> bool:
        return len(self.curve) == self._config.rounds

    def train_round(self) -> None:
        """Simulate a batch of sessions, update the agent on them, and add the diagnostics to `curve`."""
        agent, config, number, started = self._agent, self._config, len(self.curve) + 1, perf_counter()
        self._optimizer.learning_rate = config.learning_rate * (1 - (number - 1) / config.rounds)
        with torch.no_grad():
            rollout = agent.roll_out(config.sessions, self._generator)
        # Values are learned in units of a whole session's discounted reward, which keeps them near 1.
        unit = agent.reward_scale * sum(config.discount**step for step in range(agent.horizon))
        advantages = estimate_advantages(rollout.rewards / unit, rollout.values, rollout.live, config)
        diagnostics = update(self._optimizer, rollout, advantages, config)
        if not math.isfinite(diagnostics["value_loss"] + diagnostics["kl"]):
            raise DivergedError(number)
        if number in {max(1, round(share * config.rounds)) for share in config.checkpoints}:
            self.kept[str(number)] = deepcopy(agent.state_dict())
        steps = int(rollout.live.sum())
        self.curve.append(
            {
                "steps": steps + (self.curve[-1]["steps"] if self.curve else 0),
                "simulated_reward": rollout.rewards.sum(1).mean().item(),
                "simulated_length": steps / config.sessions,
                **diagnostics,
                "steps_per_second": steps / (perf_counter() - started),
            }
        )

    def progress(self) -> Progress:
        """Return the state to resume from. It shares the trainer's tensors, so write it before the next round."""
        return Progress(
            weights=self._agent.state_dict(),
            optimizer=self._optimizer.state,
            generator=self._generator.get_state(),
            curve=self.curve,
            kept=self.kept,
        )

    def resume(self, progress: Progress) -> None:
        self._agent.load_state_dict(progress.weights)
        for tensor, saved in zip(self._optimizer.state, progress.optimizer, strict=True):
            tensor.copy_(saved)
        self._generator.set_state(progress.generator.cpu())
        self.curve, self.kept = list(progress.curve), dict(progress.kept)


def estimate_advantages(rewards: Tensor, values: Tensor, live: Tensor, config: PPOConfig) -> Tensor:
    """Compute generalised advantage estimates. All tensors are [sessions, steps].

    Nothing is bootstrapped at the horizon: it is the real end of the task, and the state knows the step.
    """
    values = values * live
    errors = rewards + config.discount * torch.nn.functional.pad(values[:, 1:], (0, 1)) - values
    steps = torch.arange(rewards.shape[1])
    weights = ((config.discount * config.trace_decay) ** (steps[:, None] - steps).clamp_min(0)).tril()
    return errors @ weights


def update(optimizer: Adam, rollout: Rollout, advantages: Tensor, config: PPOConfig) -> dict[str, float]:
    """Take the round's minibatch steps on PPO's clipped objective and the value loss, and return diagnostics."""
    returns = advantages + rollout.values
    twins, alive = advantages.unflatten(0, (-1, TWINS)), rollout.live.unflatten(0, (-1, TWINS))
    centred = (twins - twins.sum(1, keepdim=True) / alive.sum(1, keepdim=True).clamp_min(1)).flatten(0, 1)
    size = math.ceil(len(returns) / config.minibatches)
    for _ in range(config.passes):
        for batch in (slice(start, start + size) for start in range(0, len(returns), size)):  # users are in no order
            live, (log_probabilities, values) = rollout.live[batch], rollout.replay(batch)
            log_ratio = (log_probabilities - rollout.log_probabilities[batch])[live]
            ratio, advantage = log_ratio.clamp(max=10).exp(), centred[batch][live]
            advantage = advantage / (advantage.std(correction=0) + 1e-8)
            clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
            policy_loss = -torch.minimum(ratio * advantage, clipped * advantage).mean()
            value_loss = (values - returns[batch])[live].square().mean()
            optimizer.minimize(policy_loss + config.value_weight * value_loss, config.max_gradient_norm)

    with torch.no_grad():  # on the last minibatch, but for the entropy and the explained variance
        unexplained = advantages[rollout.live].var() / returns[rollout.live].var().clamp_min(1e-12)
        return {
            "kl": (ratio - 1 - log_ratio).mean().item(),
            "clip_fraction": (ratio != clipped).float().mean().item(),
            "entropy": -rollout.log_probabilities[rollout.live].mean().item(),
            "value_loss": value_loss.item(),
            "explained_variance": 1 - unexplained.item(),
        }
