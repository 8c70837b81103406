"""What a fitted user model expects of any user, worked out on demand, so that no table needs all users."""

from torch import Tensor

from recause.planning.users.deepfm import Towers
from recause.planning.users.uncertainty import Regression, Uncertainty
from recause.storage import Stored


class Estimator(Stored):
    """Interest is `shift` + `stretch` x the network's score, with a `share` of each user's own regression."""

    towers: Towers | None  # None if interest is not DeepFM's
    shift: float
    stretch: float
    regression: Regression | None
    share: float

    def estimate(self, scores: Tensor, users: Tensor, items: Tensor) -> tuple[Tensor, Uncertainty | None]:
        """The network's scores [users, items] -> interest on the reward's scale, and its uncertainty."""
        interest = self.shift + self.stretch * scores
        if self.regression is None:
            return interest, None
        regressed, uncertainty = self.regression.posterior(users, items)
        return interest.lerp_(regressed, self.share).clamp_(uncertainty.lowest, uncertainty.highest), uncertainty
