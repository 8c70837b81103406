"""Models fitted on a log of actions: CIRS's user model, and the slides' MLP baseline."""

import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy

from recause import devices
from recause.data.sources.taobao import ACTION_SIZE, MOST_CLICKS, STATE_SIZE, USER_SIZE, ActionLog
from recause.devices import seeded
from recause.planning.overexposure import satisfaction
from recause.planning.users.descent import descend, split_rows
from recause.planning.users.model import Kind, UserModelConfig
from recause.planning.users.recovery import FitCheck
from recause.storage import Stored

_STEP_SCALE = 50
_DECAY_STEPS = 0.01  # the authors' tau for the log
_LOOK_BACK = 10
_EXPERTS, _EXPERT_SIZE = 4, 8


class Clicks(nn.Module):
    """A network that predicts the expected clicks, from 0 to 10, from a user, a step and an action."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        size = USER_SIZE + 1 + ACTION_SIZE
        self.linear = nn.Linear(size, 1)
        self.deep = nn.Sequential(
            nn.Linear(size, hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, 1)
        )

    def forward(self, users: Tensor, step: Tensor, actions: Tensor) -> Tensor:
        inputs = torch.column_stack([users, step / _STEP_SCALE, actions])
        return MOST_CLICKS * (self.linear(inputs) + self.deep(inputs) - 4)[:, 0].sigmoid()


class Imitator(nn.Module):
    """A gated mixture of experts that maps a state to an action and to its clicks."""

    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(nn.Linear(STATE_SIZE, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU())
        self.experts, self.gates = nn.Linear(256, _EXPERTS * _EXPERT_SIZE), nn.Linear(256, 2 * _EXPERTS)
        self.action, self.clicks = (
            nn.Linear(_EXPERT_SIZE, ACTION_SIZE, bias=False),
            nn.Linear(_EXPERT_SIZE, 1, bias=False),
        )
        self.linear = nn.Linear(STATE_SIZE, 1)

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        states = torch.column_stack([states[:, :-1], states[:, -1] / _STEP_SCALE])
        hidden = self.trunk(states)
        mixed = self.gates(hidden).view(-1, 2, _EXPERTS).softmax(2) @ self.experts(hidden).view(
            -1, _EXPERTS, _EXPERT_SIZE
        )
        return self.action(mixed[:, 0]), (self.clicks(mixed[:, 1]) + self.linear(states))[:, 0]


class ActionModel(Stored):
    """A user model that was fitted on a log of actions."""

    kind: Kind
    hidden: int
    weights: dict[str, Tensor]
    users: Tensor  # those of the log, whom the simulator plays
    curve: pd.DataFrame
    validation_rmse: float

    def network(self) -> nn.Module:
        network = _network(self.kind, self.hidden, 0)
        network.load_state_dict(self.weights)
        return network.requires_grad_(False)


def _network(kind: Kind, hidden: int, seed: int) -> nn.Module:
    with seeded(seed):
        return Imitator() if kind == "mlp" else Clicks(hidden)


def repetition(actions: Tensor, earlier: Tensor, decay_steps: float) -> Tensor:
    """Return exp(-elapsed x distance / decay) between actions [n, 27] and each of earlier [n, steps, 27]."""
    elapsed = torch.arange(earlier.shape[1], 0, -1)
    return (-elapsed * (earlier - actions[:, None]).norm(dim=2) / decay_steps).clamp_min(-30).exp()


def fit_action_model(log: ActionLog, config: UserModelConfig, *, kind: Kind, seed: int) -> ActionModel:
    """Fit a user model of that `kind` on a log of actions.

    Users are not told apart across sessions, so sensitivity and unendurableness are 1.
    """
    generator, network = devices.generator(seed), _network(kind, config.hidden, seed)
    rows = split_rows(log.clicks, config, generator)
    users, step = log.states[:, :USER_SIZE], log.states[:, -1]
    overexposure = torch.zeros(len(step))
    if kind == "causal":
        back = torch.arange(_LOOK_BACK, 0, -1)
        earlier = torch.arange(len(step))[:, None] - back
        terms = repetition(log.actions, log.actions[earlier.clamp_min(0)], config.decay_steps or _DECAY_STEPS)
        overexposure = (terms * ((back <= step[:, None]) & (earlier >= 0))).sum(1)

    def predict(row: Tensor) -> Tensor:
        if kind == "mlp":
            return network(log.states[row])[1]
        return satisfaction(network(users[row], step[row], log.actions[row]), overexposure[row])

    def loss(row: Tensor) -> Tensor:
        clicks = log.clicks[row]
        if kind == "mlp":
            action, predicted = network(log.states[row])
            error = (clicks[:, None] * (action - log.actions[row])).square().mean() + (
                predicted - clicks
            ).square().mean()
        else:
            error = MOST_CLICKS * binary_cross_entropy(predict(row) / MOST_CLICKS, clicks / MOST_CLICKS)
        squares = sum(weight.square().sum() for weight in network.parameters())
        return error + config.regularization * squares / len(rows[0])

    def validation_rmse() -> float:
        return (predict(rows[1]) - log.clicks[rows[1]]).square().mean().sqrt().item()

    curve = descend(network, loss, validation_rmse, rows, config, generator)
    return ActionModel(
        kind=kind,
        hidden=config.hidden,
        weights=network.state_dict(),
        users=users[step == step.min()],
        curve=curve,
        validation_rmse=curve["validation_rmse"].min(),
    )


def check_action_model(model: ActionModel, *, seed: int) -> FitCheck:
    return FitCheck(model=model.kind, seed=seed, measures={"validation_rmse": model.validation_rmse})
