"""The policies for continuous actions."""

import torch
from torch import Tensor

from recause.data.sources.taobao import ACTION_SIZE, USER_SIZE
from recause.planning.environment import Actor
from recause.planning.policies.core import Policy
from recause.planning.policies.static import EPSILON
from recause.planning.taobao.environment import PLAYERS, ActionSessions
from recause.planning.taobao.planner import GaussianActorCritic, GaussianStepper
from recause.planning.taobao.users import ActionModel

_FIRST_CORNERS, _ASCENT_STEPS, _ASCENT_LENGTH = 200, 20, 0.3
_CANDIDATES, _LOOSE_VALUES = 24, 10


def follow_planner(network: GaussianActorCritic, sessions: ActionSessions, generator: torch.Generator) -> Actor:
    stepper = GaussianStepper(network, sessions, generator)
    return lambda: stepper.act()[0]


def imitate(model: ActionModel, sessions: ActionSessions, generator: torch.Generator) -> Actor:
    """Play the action that the MLP baseline predicts from the state."""
    network = model.network()
    return lambda: network(sessions.states)[0]


def sample_uniformly(_: None, sessions: ActionSessions, generator: torch.Generator) -> Actor:
    """Draw actions from [0, 1), as in the slides. Such actions are close together, so users soon leave."""
    return lambda: torch.rand(len(sessions.users), ACTION_SIZE, generator=generator)


def epsilon_greedy(model: ActionModel, sessions: ActionSessions, generator: torch.Generator) -> Actor:
    best, random = imitate(model, sessions, generator), sample_uniformly(None, sessions, generator)
    return lambda: torch.where(torch.rand(len(sessions.users), 1, generator=generator) < EPSILON, random(), best())


def avoid(model: ActionModel, sessions: ActionSessions, generator: torch.Generator) -> Actor:
    """Play the best safe action near a peak of predicted clicks.

    Gradient ascent from the best of many corners finds the peak. Candidates scatter its least important values.
    """
    interest, peak = model.network(), torch.empty(0)

    def corners(count: int) -> Tensor:
        return torch.randn(PLAYERS, count, ACTION_SIZE, generator=generator).sign()

    def best(candidates: Tensor) -> Tensor:
        states = sessions.states.repeat_interleave(candidates.shape[1], dim=0)
        values = interest(states[:, :USER_SIZE], states[:, -1], candidates.flatten(0, 1)).view(PLAYERS, -1)
        return candidates[torch.arange(PLAYERS), (values - 100 * sessions.would_exit(candidates)).argmax(1)]

    def act() -> Tensor:
        nonlocal peak
        if sessions.step == 0:
            peak = best(corners(_FIRST_CORNERS))
        for _ in range(_ASCENT_STEPS if sessions.step == 0 else 1):
            value = interest(sessions.users, sessions.states[:, -1], peak.requires_grad_())
            slope = torch.autograd.grad(value.sum(), peak)[0]
            peak = (peak.detach() + _ASCENT_LENGTH * slope.sign()).clamp(-1, 1)
        loose = slope.abs().argsort(1).argsort(1) < _LOOSE_VALUES
        return best(torch.where(loose[:, None], corners(_CANDIDATES), peak[:, None]))

    return act


POLICIES = [
    Policy("cirs", follow_planner, "planner", "causal"),
    Policy("cirs-no-ci", follow_planner, "planner", "plain"),
    Policy("mlp", imitate, "user_model", "mlp"),
    Policy("epsilon-greedy", epsilon_greedy, "user_model", "mlp"),
    Policy("random", sample_uniformly, "nothing"),
    Policy("avoid", avoid, "user_model", "causal"),
]
