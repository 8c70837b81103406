"""Where interest comes from. Each source maps users and items to standardised rewards."""

from typing import cast

import torch
from torch import Tensor, nn

from recause.data.log import Log, tag_matrix
from recause.devices import seeded
from recause.models.core.clicks import Clicks
from recause.models.core.scorers import Factors
from recause.models.recrec import PERSONAL, ReCRecFConfig
from recause.planning.users.deepfm import DeepFM
from recause.planning.users.model import STATIC_KINDS, Kind, ScaledPreference, UserModelConfig, scale_preference
from recause.search.clicks import settings_from_clicks
from recause.storage import Stored

_RECREC_TRIALS = 8
_PREFERENCE_SHARE = 0.75


class InterestSettings(Stored):
    """The settings of ReCRec as a source of interest. `config` is None if no user model will use it."""

    config: ReCRecFConfig | None


def choose_interest(log: Log) -> InterestSettings:
    """Search for ReCRec's settings on the log's clicks. One search serves every seed and kind of user model."""
    settings = settings_from_clicks(PERSONAL, Clicks.from_log(log), {"dimension": [8, 16, 32]}, _RECREC_TRIALS, seed=0)
    return InterestSettings(config=ReCRecFConfig.parse(settings))


class ReCRecInterest(nn.Module):
    """Interest from ReCRec's debiased preference, learned from clicks. Rewards only set its scale and user levels."""

    def __init__(self, training: Log, config: ReCRecFConfig, seed: int, bounded: bool) -> None:
        super().__init__()
        clicks = Clicks.from_log(training)
        self._config, self._seed, self.bounded = config, seed, bounded
        self.learn_preference(clicks)
        self.scale = nn.Parameter(torch.tensor([0.0, 1.0]))
        self.level = nn.Parameter(torch.zeros(clicks.n_users))

    def learn_preference(self, clicks: Clicks) -> None:
        self.preference = cast(Factors, PERSONAL.fit(clicks, self._config, self._seed).preference)

    def forward(self, user: Tensor, item: Tensor) -> Tensor:
        """Score user [n] on item [n] or [several, n]. The result has the shape of `item`."""
        logits = self.preference.at(user.expand_as(item).flatten(), item.flatten()).view(item.shape)
        return scale_preference(logits, self.scale, self.level.index_select(0, user), self.bounded)

    def frozen(self) -> ScaledPreference:
        return ScaledPreference(
            preference=self.preference, scale=self.scale.detach(), level=self.level.detach(), bounded=self.bounded
        )

    def penalty(self, weight: float, linear_weight: float) -> Tensor:
        return linear_weight * self.level.square().sum()


def takes_recrec(kind: Kind, only_clicks: bool) -> bool:
    """Whether this kind of user model takes interest from ReCRec, which far outdoes DeepFM on clicks alone."""
    return kind == "recrec" or (only_clicks and kind not in STATIC_KINDS)


def recrec_interest(
    log: Log, training: Tensor, config: ReCRecFConfig, seed: int, only_clicks: bool
) -> tuple[ReCRecInterest, Tensor]:
    """Fit ReCRec on the `training` rows. Returns it, and the rows that are left to train its scale on."""
    taught = training
    if only_clicks:  # ReCRec remembers its own clicks, which would leave nothing for boredom to explain
        taught, training = training.tensor_split([int(_PREFERENCE_SHARE * len(training))])
    return ReCRecInterest(log.with_rows(log.rows.iloc[taught.numpy(force=True)]), config, seed, only_clicks), training


def deepfm_interest(log: Log, kind: Kind, config: UserModelConfig, seed: int) -> DeepFM:
    """Build an untrained DeepFM for the log's users, items and tags."""
    tags = [torch.as_tensor(tag_matrix(names)) for names in (log.users, log.items)]
    with seeded(seed):  # DICE's embeddings have an interest half and a conformity half
        return DeepFM(tags[0], tags[1], config.dimension * (2 if kind == "dice" else 1), config.hidden)
