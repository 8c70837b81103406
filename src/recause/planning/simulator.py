"""The simulator that the planner trains in: each user is drawn from the user model's uncertainty, and grows bored."""

import torch
from torch import Tensor, nn

from recause.devices import draw, seeded
from recause.planning.belief import SessionPrior, SimulatorConfig, session_priors
from recause.planning.environment import EnvironmentSpec, Sessions
from recause.planning.network import ActorCritic, Observation, PolicyStepper
from recause.planning.overexposure import satisfaction
from recause.planning.ppo import TWINS, NetworkConfig, Rollout
from recause.planning.users.model import UserModel


class ItemAgent(nn.Module):
    """A network, with the prior that it trains and plays on."""

    def __init__(self, prior: SessionPrior, config: NetworkConfig) -> None:
        super().__init__()
        self.prior, self.variant, self.horizon = prior, prior.variant, prior.rules.config.horizon
        self.reward_scale = float(prior.interest[:, : self.horizon].abs().mean().clamp_min(1e-6))
        interest_scale = float(prior.interest.std(1).mean().clamp_min(1e-6))
        self.network = ActorCritic(prior.rules, config, self.reward_scale, interest_scale)

    def roll_out(self, count: int, generator: torch.Generator) -> Rollout:
        """Simulate `count` sessions. Half forbid repeats, so one policy is trained with each mask that it will meet."""
        prior, network, every = self.prior, self.network, torch.arange(count)
        users = torch.randint(len(prior.interest), (count // TWINS,), generator=generator).repeat_interleave(TWINS)
        sessions = Sessions(prior.rules, users, every // TWINS % 2 == 0, self.horizon)
        stepper = PolicyStepper(network, prior, sessions)
        belief, steps = stepper.belief, _sample_steps(stepper, sessions, generator)
        *observed, choices, log_probabilities, values, rewards = (
            torch.cat(part, 1) for part in zip(*steps, strict=True)
        )
        live = torch.arange(sessions.step) < sessions.length[:, None]

        def replay(batch: slice) -> tuple[Tensor, Tensor]:
            """Recompute whole sessions in one causal pass, so that the tracker gets exact gradients."""
            first = network.user_token(prior, users[batch], sessions.no_repeat[batch])
            played = network.item_token(
                *(history[batch, : sessions.step - 1] for history in (sessions.items, sessions.rewards))
            )
            states = network.tracker(torch.cat([first[:, None], played], dim=1))
            seen = Observation(*(part[batch] for part in observed))
            logits, values = network.decide(states, belief.candidates[batch], seen)
            return logits.log_softmax(2).gather(2, choices[batch, :, None])[:, :, 0], values

        return Rollout(rewards * live, values, log_probabilities, live, replay)


@torch.inference_mode()
def _sample_steps(stepper: PolicyStepper, sessions: Sessions, generator: torch.Generator) -> list[tuple[Tensor, ...]]:
    """Play to the end. Returns per step what was seen, the choice, its log probability, value and expected reward."""
    belief = stepper.belief
    steps: list[tuple[Tensor, ...]] = []
    imagined = belief.imagine(generator)[::TWINS].repeat_interleave(TWINS, dim=0)
    while not sessions.over:
        logits, values, seen = stepper.look()
        choice = draw(logits, generator)[:, None]
        # Learning from the expected reward is unbiased, and far less noisy than learning from the drawn one.
        item, felt, overexposure, expected, log_probability = (
            table.gather(1, choice)
            for table in (belief.candidates, imagined, belief.overexposure, belief.reward, logits.log_softmax(1))
        )
        steps.append((*seen, choice, log_probability, values, expected))
        sessions.record(item[:, 0], satisfaction(felt, overexposure)[:, 0])
    return steps


def make_agents(
    rules: EnvironmentSpec, model: UserModel, simulator: SimulatorConfig, network: NetworkConfig, seed: int = 0
) -> list[ItemAgent]:
    """Build an untrained planner for each variant of the simulator."""
    count = len(rules.tags) if network.head == "softmax" else None
    with seeded(seed):
        return [ItemAgent(prior, network) for prior in session_priors(rules, model, simulator, count)]
