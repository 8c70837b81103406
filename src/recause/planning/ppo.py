"""Proximal policy optimisation (Schulman et al. 2017) in the simulator: rollout, advantage, update."""

import math
from time import perf_counter
from typing import NamedTuple

import pandas as pd
import torch
from pydantic import Field
from torch import Tensor

from recause.adam import Adam
from recause.config import Config
from recause.models.core.model import DivergedError
from recause.planning.environment import Environment, Sessions
from recause.planning.planner import ActorCritic, NetworkConfig, Observation, Outlook, Pilot, Planner
from recause.planning.seeding import draw, seeded


class PPOConfig(Config):
    rounds: int = Field(20, ge=1)
    sessions: int = Field(128, ge=2, description="Simulated sessions per round")
    passes: int = Field(2, ge=1)
    minibatches: int = Field(2, ge=1)
    learning_rate: float = Field(0.005, gt=0)
    discount: float = Field(0.95, gt=0, le=1)
    trace_decay: float = Field(0.9, ge=0, le=1, description="Lambda of generalised advantage estimation")
    clip: float = Field(0.2, gt=0)
    value_weight: float = Field(2, ge=0)
    max_gradient_norm: float = Field(0.5, gt=0)
    network: NetworkConfig = NetworkConfig()


class Rollout(NamedTuple):
    """Tensors are [sessions, steps], or as in `Observation`."""

    sessions: Sessions
    seen: Observation
    actions: Tensor  # positions among the candidates
    log_probabilities: Tensor
    values: Tensor
    live: Tensor


def train_planner(simulator: Environment, config: PPOConfig, seed: int) -> Planner:
    rules, generator = simulator.rules, torch.Generator().manual_seed(seed)
    outlook = Outlook.of(simulator.interest, simulator.fatigue, config.network, rules.config.horizon)
    with seeded(seed):
        network = ActorCritic(config.network, rules, outlook)
    optimizer = Adam(network.parameters(), config.learning_rate)
    # Values are learned in units of a whole session's discounted reward, which keeps them near 1.
    unit = network.reward_scale * sum(config.discount**step for step in range(rules.config.horizon))

    curve, steps = [], 0
    for number in range(1, config.rounds + 1):
        started = perf_counter()
        optimizer.learning_rate = config.learning_rate * (1 - (number - 1) / config.rounds)
        rollout = roll_out(network, simulator, config.sessions, generator)
        rewards = rollout.sessions.rewards[:, : rollout.sessions.step]
        advantages = estimate_advantages(rewards / unit, rollout.values, rollout.live, config)
        diagnostics = update(network, optimizer, rollout, advantages, config, generator)
        if not math.isfinite(diagnostics["value_loss"] + diagnostics["kl"]):
            raise DivergedError(number)
        new_steps = int(rollout.live.sum())
        steps += new_steps
        curve.append(
            {
                "steps": steps,
                "simulated_reward": rewards.sum(1).mean().item(),
                "simulated_length": new_steps / config.sessions,
                **diagnostics,
                "steps_per_second": new_steps / (perf_counter() - started),
            }
        )
    return Planner(config=config.network, outlook=outlook, weights=network.state_dict(), curve=pd.DataFrame(curve))


def roll_out(network: ActorCritic, simulator: Environment, count: int, generator: torch.Generator) -> Rollout:
    """Half of the sessions forbid repeats, so one policy is trained with each mask that it will meet."""
    users = torch.randint(len(simulator.interest), (count,), generator=generator)
    sessions = Sessions(simulator.rules, users, torch.arange(count) % 2 == 0, simulator.rules.config.horizon)
    pilot = Pilot(network, sessions)
    steps = []

    def sample(_: Sessions) -> Tensor:
        logits, values, seen = pilot.look()
        log_probabilities = logits.log_softmax(1)
        actions = draw(logits, generator)[:, None]
        steps.append((*seen, actions, log_probabilities.gather(1, actions), values[:, None]))
        return pilot.candidates.gather(1, actions)[:, 0]

    simulator.run(sample, sessions)
    features, masked, actions, log_probabilities, values = (torch.cat(part, 1) for part in zip(*steps, strict=True))
    live = torch.arange(sessions.step) < sessions.length[:, None]
    return Rollout(sessions, Observation(features, masked), actions, log_probabilities, values, live)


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
    network: ActorCritic,
    optimizer: Adam,
    rollout: Rollout,
    advantages: Tensor,
    config: PPOConfig,
    generator: torch.Generator,
) -> dict[str, float]:
    sessions, steps, returns = rollout.sessions, rollout.sessions.step, advantages + rollout.values
    for _ in range(config.passes):
        for batch in torch.randperm(len(returns), generator=generator).chunk(config.minibatches):
            logits, values = network.replay(
                sessions.users[batch],
                sessions.no_repeat[batch],
                sessions.items[batch, :steps],
                sessions.rewards[batch, :steps],
                Observation(*(part.index_select(0, batch) for part in rollout.seen)),
            )
            live, log_probabilities = rollout.live[batch], logits.log_softmax(2)
            taken = log_probabilities.gather(2, rollout.actions[batch, :, None])[:, :, 0]
            log_ratio = (taken - rollout.log_probabilities[batch])[live]
            ratio, advantage = log_ratio.exp(), advantages[batch][live]
            advantage = (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-8)
            clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
            policy_loss = -torch.minimum(ratio * advantage, clipped * advantage).mean()
            value_loss = (values - returns[batch])[live].square().mean()
            optimizer.minimize(policy_loss + config.value_weight * value_loss, config.max_gradient_norm)

    with torch.no_grad():  # on the last minibatch, but for the explained variance
        unexplained = advantages[rollout.live].var() / returns[rollout.live].var().clamp_min(1e-12)
        return {
            "kl": (ratio - 1 - log_ratio).mean().item(),
            "clip_fraction": (ratio != clipped).float().mean().item(),
            "entropy": -(log_probabilities.exp() * log_probabilities).sum(2)[live].mean().item(),
            "value_loss": value_loss.item(),
            "explained_variance": 1 - unexplained.item(),
        }
