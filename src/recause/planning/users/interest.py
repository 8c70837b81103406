"""Where interest comes from. Each source maps users and items to standardised rewards."""

import torch
from torch import Tensor, nn

from recause.data.log import Log, tag_matrix
from recause.evaluation.validation import settings_from_clicks
from recause.models import models
from recause.models.core.clicks import Clicks
from recause.planning.seeding import seeded
from recause.planning.users.deepfm import DeepFM
from recause.planning.users.model import Kind, UserModelConfig

_RECREC_TRIALS = 8


class ReCRecInterest(nn.Module):
    """ReCRec's debiased preference, learned from clicks alone. Rewards only set its scale, and a user's level."""

    def __init__(self, training: Log, seed: int) -> None:
        super().__init__()
        model, clicks = models["recrec-f"], Clicks.from_log(training)
        settings = settings_from_clicks(model, clicks, {"dimension": [8, 16, 32]}, _RECREC_TRIALS, seed)
        self.preference = model.fit(clicks, model.config.parse(settings), seed).preference
        self.scale = nn.Parameter(torch.tensor([0.0, 1.0]))
        self.level = nn.Parameter(torch.zeros(clicks.n_users))

    def forward(self, user: Tensor, item: Tensor) -> Tensor:
        """user [n], and item [n] or [several, n] -> the shape of `item`."""
        preference = self.preference.at(user.expand_as(item).flatten(), item.flatten()).view(item.shape).sigmoid()
        return self.scale[0] + 4 * self.scale[1] * (preference - 0.5) + self.level.index_select(0, user)

    @torch.no_grad()
    def table(self, users: Tensor, items: Tensor) -> Tensor:
        rows = [self(user.expand(len(items)), items) for user in users]
        return torch.stack(rows) if rows else torch.empty(0, len(items))

    def penalty(self, weight: float, linear_weight: float) -> Tensor:
        return linear_weight * self.level.square().sum()


def make_interest(
    log: Log, training: Tensor, kind: Kind, config: UserModelConfig, seed: int
) -> DeepFM | ReCRecInterest:
    if kind == "recrec":
        return ReCRecInterest(log.with_rows(log.rows.iloc[training.numpy(force=True)]), seed)
    tags = [torch.as_tensor(tag_matrix(names)) for names in (log.users, log.items)]
    with seeded(seed):  # DICE's embeddings have an interest half and a conformity half
        return DeepFM(tags[0], tags[1], config.dimension * (2 if kind == "dice" else 1), config.hidden)
