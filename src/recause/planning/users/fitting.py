"""Fitting a user model. CIRS's is reward = interest / (1 + sensitivity x unendurableness x repetition)."""

import torch
from torch import Tensor

from recause.data.log import Log, tag_matrix
from recause.errors import RecauseError
from recause.planning.overexposure import Repetition, satisfaction
from recause.planning.seeding import seeded
from recause.planning.users.descent import descend, split_rows
from recause.planning.users.interest import interest_table, make_interest
from recause.planning.users.model import CAUSAL_KINDS, STATIC_KINDS, Kind, UserModel, UserModelConfig
from recause.planning.users.objectives import STATIC, DiscountedBPR, SquaredError
from recause.planning.users.uncertainty import Uncertainty, fit_uncertainty, item_features

MAX_PAIRS = 500_000_000
_MOST_CHECKED_ROWS = 100_000


def fit_user_model(
    log: Log, config: UserModelConfig, repetition: Repetition | None = None, *, kind: Kind, seed: int
) -> UserModel:
    users, items = playable = torch.from_numpy(log.playable("user")), torch.from_numpy(log.playable("item"))
    if len(users) * len(items) > MAX_PAIRS:
        raise RecauseError(f"The user model holds a users x items table, of at most {MAX_PAIRS:,} pairs.")
    generator = torch.Generator().manual_seed(seed)
    training, validation = split_rows(torch.tensor(log.rows["reward"].to_numpy()), config, generator)
    checked, sample = validation[:_MOST_CHECKED_ROWS], training[:_MOST_CHECKED_ROWS]
    timed = repetition if kind in CAUSAL_KINDS and repetition and repetition.step_seconds else None
    interest = make_interest(log, training, kind, config, seed)
    with seeded(seed):
        own_loss = DiscountedBPR if config.loss == "bpr" else SquaredError
        objective = STATIC.get(kind, own_loss)(log, training, interest, timed, config)

    def loss(batch: Tensor) -> Tensor:
        penalty = interest.penalty(config.regularization, config.bias_regularization)
        if objective.overexposure:
            penalty = penalty + objective.overexposure.penalty()
        return objective(batch) + penalty / len(training)

    def validation_rmse() -> float:
        predicted = objective.predict(checked)
        if isinstance(objective, DiscountedBPR):
            shift, stretch = _calibration(objective, sample)
            predicted = stretch * predicted + satisfaction(shift, objective.discount(checked))
        return (predicted - objective.reward[checked]).square().mean().sqrt().item()

    curve = descend(objective, loss, validation_rmse, (training, validation), config, generator)
    table = objective.centre + objective.spread * interest_table(interest, users, items)
    if isinstance(objective, DiscountedBPR):
        shift, stretch = _calibration(objective, sample)
        table = shift + stretch * table
    uncertainty = None
    if kind not in STATIC_KINDS and table.numel():
        uncertainty, regressed = _regress(objective, users, items, generator)
        table = table.lerp(regressed, 0 if kind == "recrec" else config.regression_share)
        table = table.clamp(uncertainty.lowest, uncertainty.highest)
    fatigue = objective.overexposure.fatigue() if objective.overexposure else None
    return UserModel(
        kind=kind,
        interest=table,
        uncertainty=uncertainty,
        fatigue=fatigue,
        playable=playable,
        decay_seconds=fatigue.decay_steps * timed.step_seconds if fatigue and timed and timed.step_seconds else None,
        curve=curve,
        validation_rmse=curve["validation_rmse"].min(),
    )


@torch.no_grad()
def _calibration(objective: SquaredError, rows: Tensor) -> tuple[Tensor, Tensor]:
    """The shift and stretch of interest that best fit these rows' rewards. BPR leaves both open."""
    design = torch.column_stack(
        [satisfaction(torch.ones(len(rows)), objective.discount(rows)), objective.predict(rows)]
    )
    shift, stretch = torch.linalg.pinv(design.double()).float() @ objective.reward[rows]
    return shift, stretch


@torch.no_grad()
def _regress(
    objective: SquaredError, users: Tensor, items: Tensor, generator: torch.Generator
) -> tuple[Uncertainty, Tensor]:
    """Also returns the regression's own interest. It takes rows on all items, as the playable may have none."""
    log, reward = objective.log, objective.reward
    some = users[torch.randperm(len(users), generator=generator)[:256]]
    interest = objective.centre + objective.spread * interest_table(
        objective.interest, some, torch.arange(len(log.items))
    )
    features, is_tag = item_features(interest, torch.from_numpy(tag_matrix(log.items)), generator)
    place = torch.full((len(log.users),), -1).index_put_((users,), torch.arange(len(users)))[objective.user]
    row = (place >= 0).nonzero()[:, 0]
    item = objective.item[row].long()
    errors = reward[row] * (1 + objective.discount(row)) - interest.mean(0)[item]
    features, mean, roots, noise = fit_uncertainty(features, is_tag, (place[row], item), errors, len(users))
    uncertainty = Uncertainty(
        features=features[items],
        roots=roots,
        noise=noise[items],
        lowest=reward.min().item(),
        highest=reward.max().item(),
        whole_numbers=bool((reward == reward.round()).all()),
    )
    return uncertainty, interest.mean(0)[items] + mean @ features[items].T
