"""Fitting a user model. CIRS's is reward = interest / (1 + sensitivity x unendurableness x repetition)."""

import torch
from torch import Tensor

from recause import devices
from recause.data.columns import ITEM, REWARD, USER
from recause.data.log import Log, tag_matrix
from recause.devices import seeded
from recause.errors import UnsuitedError
from recause.models.core.clicks import Clicks
from recause.planning.overexposure import Repetition, satisfaction
from recause.planning.users.deepfm import DeepFM, Towers
from recause.planning.users.descent import descend, split_rows
from recause.planning.users.interest import (
    InterestSettings,
    ReCRecInterest,
    choose_interest,
    deepfm_interest,
    recrec_interest,
    takes_recrec,
)
from recause.planning.users.model import (
    CAUSAL_KINDS,
    STATIC_KINDS,
    Estimator,
    Kind,
    ScaledPreference,
    UserModel,
    UserModelConfig,
)
from recause.planning.users.objectives import STATIC, DiscountedBPR, SquaredError
from recause.planning.users.uncertainty import Regression, Rows, fit_regression, item_features
from recause.planning.users.user_log import has_only_clicks, players, with_unclicked

MAX_PAIRS = 500_000_000
_MOST_CHECKED_ROWS = 100_000


def fit_user_model(
    log: Log,
    config: UserModelConfig,
    repetition: Repetition | None = None,
    chosen: InterestSettings | None = None,
    *,
    kind: Kind,
    seed: int,
    sampled: bool = False,
) -> UserModel:
    """Fit a user model of that `kind` on all of the log. With `sampled`, its table holds only a sample of the users."""
    users, items = playable = players(log, sampled), torch.as_tensor(log.playable(ITEM))
    if len(users) * len(items) > MAX_PAIRS:
        raise UnsuitedError(f"The user model holds a users x items table, of at most {MAX_PAIRS:,} pairs.")
    timed = repetition if kind in CAUSAL_KINDS and repetition and repetition.step_seconds else None
    only_clicks = has_only_clicks(log)
    recrec = (chosen or choose_interest(log)).config if takes_recrec(kind, only_clicks) else None
    if only_clicks:
        log, timed = with_unclicked(log, timed, config.session_gap)
    generator = devices.generator(seed)
    training, validation = split_rows(torch.tensor(log.rows[REWARD].to_numpy()), config, generator)
    interest: DeepFM | ReCRecInterest
    if recrec:
        interest, training = recrec_interest(log, training, recrec, seed, only_clicks)
    else:
        interest = deepfm_interest(log, kind, config, seed)
    checked, sample = validation[:_MOST_CHECKED_ROWS], training[:_MOST_CHECKED_ROWS]
    with seeded(seed):
        configured_loss = DiscountedBPR if config.loss == "bpr" else SquaredError
        objective = STATIC.get(kind, configured_loss)(log, training, interest, timed, config)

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
    shift, stretch = _calibration(objective, sample) if isinstance(objective, DiscountedBPR) else (0, 1)
    if only_clicks and isinstance(interest, ReCRecInterest):
        interest.learn_preference(Clicks.from_log(log))
    network = interest.frozen()
    regresses = kind not in STATIC_KINDS and len(users) > 0
    estimator = Estimator(
        network=network,
        shift=float(shift + stretch * objective.centre),
        stretch=float(stretch * objective.spread),
        regression=_regress(objective, network, users, generator) if regresses else None,
        share=0 if isinstance(network, ScaledPreference) else config.regression_share,
    )
    table, uncertainty = estimator.estimate(users, items)
    fatigue = objective.overexposure.fatigue() if objective.overexposure else None
    return UserModel(
        kind=kind,
        interest=table,
        uncertainty=uncertainty,
        fatigue=fatigue,
        playable=playable,
        estimator=estimator if kind == "causal" and regresses else None,
        only_clicks=only_clicks,
        decay_seconds=fatigue.decay_steps * timed.step_seconds if fatigue and timed and timed.step_seconds else None,
        curve=curve,
        validation_rmse=curve["validation_rmse"].min(),
    )


@torch.no_grad()
def _calibration(objective: SquaredError, rows: Tensor) -> tuple[Tensor, Tensor]:
    """Return the shift and stretch of interest that best fit these rows' rewards. BPR leaves both open."""
    design = torch.column_stack(
        [satisfaction(torch.ones(len(rows)), objective.discount(rows)), objective.predict(rows)]
    )
    shift, stretch = torch.linalg.pinv(design.double()).float() @ objective.reward[rows]
    return shift, stretch


@torch.no_grad()
def _regress(
    objective: SquaredError, network: Towers | ScaledPreference, users: Tensor, generator: torch.Generator
) -> Regression:
    """Fit the regression that gives uncertainty. It uses rows on all items, as the playable ones may have none."""
    log = objective.log
    some = users[torch.randperm(len(users), generator=generator)[:256]]
    table = objective.centre + objective.spread * network.table(some, torch.arange(len(log.items)))
    features, is_tag = item_features(table, torch.as_tensor(tag_matrix(log.items)), generator)
    playable = torch.zeros(len(log.users), dtype=torch.bool).index_fill_(0, torch.as_tensor(log.playable(USER)), True)
    row = playable[objective.user].nonzero()[:, 0]
    felt = objective.reward[row] * (1 + objective.discount(row))
    rows = Rows.of(len(log.users), objective.user[row], objective.item[row], felt)
    return fit_regression(features, is_tag, table.mean(0), rows, users, objective.reward)
