"""Our extension, which is not in the paper: the mean of several ReCRec-I fits that differ on purpose.

On a small log, much is lost by picking one setting from noisy validation. The mean depends less on that pick.
"""

from collections.abc import Iterator
from functools import partial

from pydantic import Field

from recause.models import recrec
from recause.models.core.clicks import Clicks
from recause.models.core.model import Epoch, Model, Range, Space
from recause.models.core.scorers import Mixture, Scorer
from recause.models.core.settings import WEIGHTED_SPACE

# Each fit's factor on `regularization`, and its LightGCN layers. Smoothing shrinks factors, so it needs less L2.
_VARIANTS = ((0.8, 0), (0.45, 3), (1.25, 0), (0.3, 2))
_GRAPH_PACE = 2.5


class AverageConfig(recrec.ReCRecConfig):
    fits: int = Field(4, ge=2, le=64)
    epochs: int = Field(24, ge=1, le=100_000)


def train(clicks: Clicks, config: AverageConfig, seed: int) -> Iterator[Epoch]:
    fits = []
    for index in range(config.fits):
        factor, layers = _VARIANTS[index % len(_VARIANTS)]
        variant = {
            "regularization": factor * config.regularization,
            "graph_layers": layers,
            "learning_rate": config.learning_rate * (_GRAPH_PACE if layers else 1),
        }
        fits.append(recrec.train(clicks, config.model_copy(update=variant), (seed * config.fits + index) % 2**63))
    for epochs in zip(*fits, strict=True):
        yield Epoch(epochs[0].number, partial(_mean, epochs), epochs[0].metrics)


def _mean(epochs: tuple[Epoch, ...]) -> Scorer:
    scorers = [epoch.scorer() for epoch in epochs]
    preference, exposure = (
        Mixture(members=[getattr(scorer, part) for scorer in scorers]) for part in ("preference", "exposure")
    )
    return Scorer(preference=preference, exposure=exposure, debiasing="posterior")


_SPACE: Space = {**WEIGHTED_SPACE, "popularity_power": Range(low=0.1, high=0.6)}

MODELS = [Model("recrec-average", AverageConfig, train, _SPACE)]
