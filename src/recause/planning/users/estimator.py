"""What a fitted user model expects of any user, worked out on demand, so that no table needs all users."""

from torch import Tensor

from recause.models.core.scorers import Factors
from recause.planning.users.deepfm import Towers
from recause.planning.users.uncertainty import Regression, Uncertainty
from recause.storage import Stored


class ScaledPreference(Stored):
    """A trained `ReCRecInterest`."""

    preference: Factors
    scale: Tensor
    level: Tensor  # [users]
    bounded: bool

    def table(self, users: Tensor, items: Tensor) -> Tensor:
        return scale_preference(self.preference.rows(users, items), self.scale, self.level[users, None], self.bounded)


def scale_preference(logits: Tensor, scale: Tensor, level: Tensor, bounded: bool) -> Tensor:
    """Standardised rewards. If `bounded` they stay inside -1 and 1, so that the best items never tie at the top."""
    if bounded:
        return (scale[0] + scale[1] * logits / 2 + level).tanh()
    return scale[0] + 4 * scale[1] * (logits.sigmoid() - 0.5) + level


class Estimator(Stored):
    """Interest is `shift` + `stretch` x the network's score, with a `share` of each user's own regression."""

    network: Towers | ScaledPreference
    shift: float
    stretch: float
    regression: Regression | None
    share: float

    def estimate(self, users: Tensor, items: Tensor) -> tuple[Tensor, Uncertainty | None]:
        """Interest [users, items] on the reward's scale, and its uncertainty."""
        interest = self.shift + self.stretch * self.network.table(users, items)
        if self.regression is None:
            return interest, None
        regressed, uncertainty = self.regression.posterior(users, items)
        return interest.lerp_(regressed, self.share).clamp_(uncertainty.lowest, uncertainty.highest), uncertainty
