"""Proximal policy optimisation (Schulman et al. 2017) in a simulator: rollout, advantage, update."""

import math
from collections.abc import Callable, Iterator
from copy import deepcopy
from time import perf_counter
from typing import Annotated, Literal, NamedTuple, Protocol

import pandas as pd
import torch
from pydantic import Field
from torch import Tensor

from recause.adam import Adam
from recause.config import AS_LIST, Config
from recause.models.core.model import DivergedError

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
    passes: int = Field(2, ge=1)
    minibatches: int = Field(2, ge=1)
    learning_rate: float = Field(0.006, gt=0)
    discount: float = Field(0.95, gt=0, le=1)
    trace_decay: float = Field(0.7, ge=0, le=1, description="Lambda of generalised advantage estimation")
    clip: float = Field(0.2, gt=0)
    value_weight: float = Field(2.0, ge=0)
    max_gradient_norm: float = Field(0.5, gt=0)
    network: NetworkConfig = NetworkConfig()


class Rollout(NamedTuple):
    """Tensors are [sessions, steps]. `replay(batch)` gives those sessions' log probabilities, values and entropy."""

    rewards: Tensor
    values: Tensor
    log_probabilities: Tensor
    live: Tensor
    replay: Callable[[Tensor], tuple[Tensor, Tensor, Tensor]]


class Agent(Protocol):
    """A network with its simulator."""

    horizon: int
    reward_scale: float

    def parameters(self) -> Iterator[Tensor]: ...

    def state_dict(self) -> dict[str, Tensor]: ...

    def roll_out(self, count: int, generator: torch.Generator) -> Rollout: ...


def train(agent: Agent, config: PPOConfig, seed: int) -> tuple[pd.DataFrame, dict[str, dict[str, Tensor]]]:
    """Returns the diagnostics of each round, and the weights at each checkpoint."""
    generator, optimizer = torch.Generator().manual_seed(seed), Adam(agent.parameters(), config.learning_rate)
    # Values are learned in units of a whole session's discounted reward, which keeps them near 1.
    unit = agent.reward_scale * sum(config.discount**step for step in range(agent.horizon))
    kept = {max(1, round(share * config.rounds)) for share in config.checkpoints}
    curve, checkpoints, steps = [], {}, 0
    for number in range(1, config.rounds + 1):
        started = perf_counter()
        optimizer.learning_rate = config.learning_rate * (1 - (number - 1) / config.rounds)
        with torch.no_grad():
            rollout = agent.roll_out(config.sessions, generator)
        advantages = estimate_advantages(rollout.rewards / unit, rollout.values, rollout.live, config)
        diagnostics = update(optimizer, rollout, advantages, config, generator)
        if not math.isfinite(diagnostics["value_loss"] + diagnostics["kl"]):
            raise DivergedError(number)
        if number in kept:
            checkpoints[str(number)] = deepcopy(agent.state_dict())
        new_steps = int(rollout.live.sum())
        steps += new_steps
        curve.append(
            {
                "steps": steps,
                "simulated_reward": rollout.rewards.sum(1).mean().item(),
                "simulated_length": new_steps / config.sessions,
                **diagnostics,
                "steps_per_second": new_steps / (perf_counter() - started),
            }
        )
    return pd.DataFrame(curve), checkpoints


def estimate_advantages(rewards: Tensor, values: Tensor, live: Tensor, config: PPOConfig) -> Tensor:
    """All are [sessions, steps].

    Nothing is bootstrapped at the horizon: it is the real end of the task, and the state knows the step.
    """
    values = values * live
    errors = rewards + config.discount * torch.nn.functional.pad(values[:, 1:], (0, 1)) - values
    steps = torch.arange(rewards.shape[1])
    weights = ((config.discount * config.trace_decay) ** (steps[:, None] - steps).clamp_min(0)).tril()
    return errors @ weights


def update(
    optimizer: Adam, rollout: Rollout, advantages: Tensor, config: PPOConfig, generator: torch.Generator
) -> dict[str, float]:
    returns = advantages + rollout.values
    twins, alive = advantages.unflatten(0, (-1, TWINS)), rollout.live.unflatten(0, (-1, TWINS))
    centred = (twins - twins.sum(1, keepdim=True) / alive.sum(1, keepdim=True).clamp_min(1)).flatten(0, 1)
    for _ in range(config.passes):
        for batch in torch.randperm(len(returns), generator=generator).chunk(config.minibatches):
            live, (log_probabilities, values, entropy) = rollout.live[batch], rollout.replay(batch)
            log_ratio = (log_probabilities - rollout.log_probabilities[batch])[live]
            ratio, advantage = log_ratio.clamp(max=10).exp(), centred[batch][live]
            advantage = advantage / (advantage.std(correction=0) + 1e-8)
            clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
            policy_loss = -torch.minimum(ratio * advantage, clipped * advantage).mean()
            value_loss = (values - returns[batch])[live].square().mean()
            optimizer.minimize(policy_loss + config.value_weight * value_loss, config.max_gradient_norm)

    with torch.no_grad():  # on the last minibatch, but for the explained variance
        unexplained = advantages[rollout.live].var() / returns[rollout.live].var().clamp_min(1e-12)
        return {
            "kl": (ratio - 1 - log_ratio).mean().item(),
            "clip_fraction": (ratio != clipped).float().mean().item(),
            "entropy": entropy[live].mean().item(),
            "value_loss": value_loss.item(),
            "explained_variance": 1 - unexplained.item(),
        }
