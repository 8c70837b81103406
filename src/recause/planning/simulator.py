"""The simulator that the planner trains in: each user is drawn from the user model's uncertainty, and grows bored."""

import torch
from torch import Tensor, nn

from recause.planning.environment import Rules, Sessions
from recause.planning.network import ActorCritic, Observation, Pilot
from recause.planning.outlook import Outlook, SimulatorConfig, outlooks
from recause.planning.overexposure import satisfaction
from recause.planning.ppo import TWINS, NetworkConfig, Rollout
from recause.planning.seeding import draw, seeded
from recause.planning.users.model import UserModel


class ItemAgent(nn.Module):
    """A network, with the outlook that it trains and plays on."""

    def __init__(self, outlook: Outlook, config: NetworkConfig) -> None:
        super().__init__()
        self.outlook, self.variant, self.horizon = outlook, outlook.variant, outlook.rules.config.horizon
        self.reward_scale = float(outlook.interest[:, : self.horizon].abs().mean().clamp_min(1e-6))
        interest_scale = float(outlook.interest.std(1).mean().clamp_min(1e-6))
        self.network = ActorCritic(outlook.rules, config, self.reward_scale, interest_scale)

    def roll_out(self, count: int, generator: torch.Generator) -> Rollout:
        """Half of the sessions forbid repeats, so one policy is trained with each mask that it will meet."""
        outlook, network, every = self.outlook, self.network, torch.arange(count)
        users = torch.randint(len(outlook.interest), (count // TWINS,), generator=generator).repeat_interleave(TWINS)
        sessions = Sessions(outlook.rules, users, every // TWINS % 2 == 0, self.horizon)
        pilot = Pilot(network, outlook, sessions)
        belief, steps = pilot.belief, _sample_steps(pilot, sessions, generator)
        *observed, choices, log_probabilities, values, rewards = (
            torch.cat(part, 1) for part in zip(*steps, strict=True)
        )
        live = torch.arange(sessions.step) < sessions.length[:, None]

        def replay(batch: slice) -> tuple[Tensor, Tensor]:
            """Whole sessions in one causal pass, so that the tracker gets exact gradients."""
            first = network.user_token(outlook, users[batch], sessions.no_repeat[batch])
            played = network.item_token(
                *(own[batch, : sessions.step - 1] for own in (sessions.items, sessions.rewards))
            )
            states = network.tracker(torch.cat([first[:, None], played], dim=1))
            seen = Observation(*(own[batch] for own in observed))
            logits, values = network.decide(states, belief.candidates[batch], seen)
            return logits.log_softmax(2).gather(2, choices[batch, :, None])[:, :, 0], values

        return Rollout(rewards * live, values, log_probabilities, live, replay)


@torch.inference_mode()
def _sample_steps(pilot: Pilot, sessions: Sessions, generator: torch.Generator) -> list[tuple[Tensor, ...]]:
    """For each step: what was seen, the choice, its log probability, the value and the expected reward."""
    belief = pilot.belief
    steps: list[tuple[Tensor, ...]] = []
    imagined = belief.imagine(generator)[::TWINS].repeat_interleave(TWINS, dim=0)
    while not sessions.over:
        logits, values, seen = pilot.look()
        choice = draw(logits, generator)[:, None]
        # Learning from the expected reward is unbiased, and far less noisy than learning from the drawn one.
        item, felt, overexposure, expected, log_probability = (
            own.gather(1, choice)
            for own in (belief.candidates, imagined, belief.overexposure, belief.reward, logits.log_softmax(1))
        )
        steps.append((*seen, choice, log_probability, values, expected))
        sessions.record(item[:, 0], satisfaction(felt, overexposure)[:, 0])
    return steps


def make_agents(
    rules: Rules, model: UserModel, simulator: SimulatorConfig, network: NetworkConfig, seed: int = 0
) -> list[ItemAgent]:
    """An untrained planner for each variant of the simulator."""
    count = len(rules.tags) if network.head == "softmax" else None
    with seeded(seed):
        return [ItemAgent(outlook, network) for outlook in outlooks(rules, model, simulator, count)]
