"""One search's trials, shared out so that several workers can fit them. The outcome is the same."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from recause.config import Config
from recause.evaluation.search import Settings, Trial, Trials, first_round, second_rounds
from recause.storage import Stored


class Tried(Stored):
    """For each config, its trials' settings and scores."""

    configs: list[Settings]
    trials: list[list[tuple[Settings, np.ndarray]]]


def try_part(trials: Trials, budget: int, part: int, parts: int) -> Tried:
    """A part of the first round or, if `trials` knows that one, of the second."""
    points = np.concatenate(second_rounds(trials, budget)) if trials.known else first_round(budget)
    return try_share(trials, (trials.space.config_at(point.tolist()) for point in points), part, parts)


def try_share(trials: Trials, configs: Iterable[Config], part: int, parts: int) -> Tried:
    """Fit one part of those that no earlier round did."""
    share = [config for config in dict.fromkeys(configs) if config not in trials.known][part::parts]
    return Tried(configs=[own.model_dump() for own in share], trials=[trials.of(own) for own in share])


def known_trials(config: type[Config], parts: Sequence[Tried]) -> Mapping[Any, list[Trial]]:
    pairs = (pair for part in parts for pair in zip(part.configs, part.trials, strict=True))
    return {config.parse(settings): [Trial(*own) for own in trials] for settings, trials in pairs}
