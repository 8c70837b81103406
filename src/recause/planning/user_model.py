"""CIRS's causal user model: reward = interest / (1 + sensitivity x unendurableness x repetition)."""

import math

import pandas as pd
import torch
from pydantic import Field
from torch import Tensor, nn

from recause.adam import Adam
from recause.config import Config
from recause.data.columns import ITEM, REWARD, USER
from recause.data.log import Log, tag_matrix
from recause.errors import RecauseError
from recause.models.core.model import DivergedError
from recause.planning.deepfm import DeepFM
from recause.planning.overexposure import Timeline, satisfaction
from recause.planning.seeding import seeded
from recause.storage import Stored

MAX_PAIRS = 500_000_000
_DECAY_STEPS = (0.5, 1, 2, 4, 8, 16, 32)
_LEAST_BATCHES = 12
_LEVEL_PACE = 4  # the shared level may be far from its start, so Adam moves it in longer steps


class UserModelConfig(Config):
    dimension: int = Field(16, ge=1, le=1024)
    hidden: int = Field(64, ge=1, le=4096)
    regularization: float = Field(8, ge=0, description="L2 weight against the summed standardised error")
    learning_rate: float = Field(0.02, gt=0)
    epochs: int = Field(20, ge=1)
    batch_size: int = Field(4096, ge=1)
    validation_share: float = Field(0.1, gt=0, lt=1)
    session_gap: float = Field(1800, gt=0, description="Seconds without a row that end a session")


class Fatigue(Stored):
    """How rewards fall with repetition."""

    sensitivity: Tensor  # [users]
    unendurableness: Tensor  # [items]
    decay_steps: float

    def strength(self, user: Tensor, item: Tensor) -> Tensor:
        return self.sensitivity[user] * self.unendurableness[item]


class UserModel(Stored):
    """`fatigue` is None for the plain model, and for a log without sessions to learn it from."""

    config: UserModelConfig
    interest: Tensor  # [users, items], on the reward's scale
    fatigue: Fatigue | None
    decay_seconds: float | None
    curve: pd.DataFrame  # per epoch
    validation_rmse: float


class _Overexposure(nn.Module):
    """Sensitivity and unendurableness are log-normal around a shared level, which keeps them positive.

    Repetition is worked out once for a ladder of decays, and the learned decay interpolates between them.
    """

    def __init__(self, log: Log, timeline: Timeline, step_seconds: float) -> None:
        super().__init__()
        self.repetition = torch.from_numpy(timeline.repetition([step_seconds * steps for steps in _DECAY_STEPS]))
        self.user, self.item = (nn.Parameter(torch.zeros(size)) for size in log.shape)
        self.level, self.decay = nn.Parameter(torch.tensor(-0.25)), nn.Parameter(torch.tensor(0.0))

    def _rung(self) -> Tensor:
        return (len(_DECAY_STEPS) - 1) * self.decay.sigmoid()

    def forward(self, row: Tensor, user: Tensor, item: Tensor) -> Tensor:
        blend = (1 - (torch.arange(len(_DECAY_STEPS)) - self._rung()).abs()).clamp_min(0)
        strength = _LEVEL_PACE * self.level + self.user.index_select(0, user) + self.item.index_select(0, item)
        return strength.exp() * (self.repetition.index_select(0, row) @ blend)

    def penalty(self) -> Tensor:
        return self.user.square().sum() + self.item.square().sum()

    @torch.no_grad()
    def fatigue(self) -> Fatigue:
        return Fatigue(
            sensitivity=(_LEVEL_PACE * self.level + self.user).exp(),
            unendurableness=self.item.exp(),
            decay_steps=_DECAY_STEPS[0] * 2 ** self._rung().item(),
        )


def fit_user_model(log: Log, config: UserModelConfig, causal: bool, seed: int) -> UserModel:
    """Minimise the squared error of logged rewards, and keep the epoch that predicts held-out rows best."""
    if math.prod(log.shape) > MAX_PAIRS:
        raise RecauseError(f"The user model holds a users x items table, of at most {MAX_PAIRS:,} pairs.")
    generator = torch.Generator().manual_seed(seed)
    user, item, reward = (torch.tensor(log.rows[column].to_numpy()) for column in (USER, ITEM, REWARD))
    shuffled = torch.randperm(len(reward), generator=generator)
    validation, training = shuffled.tensor_split([max(1, int(config.validation_share * len(reward)))])
    centre, spread = reward[training].mean(), reward[training].std()
    if not spread > 0:
        raise RecauseError("The user model needs rewards that vary.")

    timeline = Timeline(log, config.session_gap)
    step_seconds = timeline.step_seconds if causal else None
    overexposure = None if step_seconds is None else _Overexposure(log, timeline, step_seconds)
    with seeded(seed):
        tags = (torch.from_numpy(tag_matrix(names)) for names in (log.users, log.items))
        interest = DeepFM(next(tags), next(tags), config.dimension, config.hidden)
    modules = nn.ModuleList([interest] if overexposure is None else [interest, overexposure])

    def error(row: Tensor) -> Tensor:
        predicted = centre + spread * interest(user[row], item[row])
        if overexposure is not None:
            predicted = satisfaction(predicted, overexposure(row, user[row], item[row]))
        return ((predicted - reward[row]) / spread).square().mean()

    optimizer = Adam(modules.parameters(), config.learning_rate)
    batches = min(len(training), max(_LEAST_BATCHES, len(training) // config.batch_size))
    curve, least, best = [], math.inf, modules.state_dict()
    for epoch in range(1, config.epochs + 1):
        optimizer.learning_rate = config.learning_rate * (1 - (epoch - 1) / config.epochs)
        for batch in training[torch.randperm(len(training), generator=generator)].tensor_split(batches):
            linear, others = interest.penalties()
            penalty = config.regularization * (others + linear / 2)
            if overexposure is not None:
                penalty = penalty + overexposure.penalty()
            optimizer.minimize(error(batch) + penalty / len(training))
        with torch.no_grad():
            rmse = float(spread * error(validation).sqrt())
        if not math.isfinite(rmse):
            raise DivergedError(epoch)
        curve.append({"epoch": epoch, "validation_rmse": rmse})
        if rmse < least:
            least, best = rmse, {name: tensor.clone() for name, tensor in modules.state_dict().items()}

    modules.load_state_dict(best)
    fatigue = None if overexposure is None else overexposure.fatigue()
    return UserModel(
        config=config,
        interest=(centre + spread * interest.table()).clamp(reward.min(), reward.max()),
        fatigue=fatigue,
        decay_seconds=fatigue.decay_steps * step_seconds if fatigue and step_seconds else None,
        curve=pd.DataFrame(curve),
        validation_rmse=least,
    )
