"""VirtualTaobao (Shi et al. 2019): two networks that imitate Taobao's users, and optionally a log of theirs."""

from io import StringIO
from itertools import pairwise

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from recause.config import Config
from recause.data.sources.core import SimulatorSource
from recause.data.sources.files import SourceFiles
from recause.data.sources.weights import read_weights
from recause.errors import RecauseError
from recause.storage import Stored

USER_SIZE, STATE_SIZE, ACTION_SIZE, MOST_CLICKS = 88, 91, 27, 10
DATASET = "dataset.txt"
_SIZES = {"generator_model.pt": (128, 128, 88), "action_model.pt": (116, 128, 256, 21)}


class TaobaoConfig(Config):
    """Settings for the log of uniform random actions, which is generated if the source has no dataset.txt."""

    sessions: int = Field(2000, ge=2, le=1_000_000)
    steps: int = Field(50, ge=1, le=1000)
    seed: int = Field(0, ge=0)


class Networks(Stored):
    """The weights of VirtualTaobao's user generator and response network, each a list of (weight, bias)."""

    generator: list[tuple[Tensor, Tensor]]
    action: list[tuple[Tensor, Tensor]]


class ActionLog(Stored):
    """A log of continuous actions and the clicks that they got.

    A session's rows are together and in order. A state is the user, their last two responses, and the step.
    """

    states: Tensor  # [rows, 91]; steps count from 0
    actions: Tensor  # [rows, 27]
    clicks: Tensor  # [rows]
    is_published: bool  # from dataset.txt


def read_networks(generator: SourceFiles, action: SourceFiles) -> Networks:
    return Networks(generator=_layers(generator, "generator_model.pt"), action=_layers(action, "action_model.pt"))


def _layers(files: SourceFiles, name: str) -> list[tuple[Tensor, Tensor]]:
    sizes = _SIZES[name]
    try:
        weights = read_weights(files.read(name))
        layers = [(weights[f"{2 * layer}.weight"], weights[f"{2 * layer}.bias"]) for layer in range(len(sizes) - 1)]
    except (ValueError, KeyError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise RecauseError(f"{name} is not VirtualTaobao's whole file of weights: {cause}.") from error
    if [weight.shape[::-1] for weight, _ in layers] != list(pairwise(sizes)):
        raise RecauseError(f"{name} should be a network with layers of sizes {sizes}.")
    return layers


def read_log(files: SourceFiles) -> ActionLog:
    text = files.read(DATASET).decode("utf-8-sig", errors="replace").replace("\t", ",")
    advice = f"{DATASET} should have {STATE_SIZE} state values, {ACTION_SIZE} action values and the clicks on each line"
    try:
        values = torch.from_numpy(np.loadtxt(StringIO(text, newline=None), np.float32, delimiter=",", ndmin=2))
    except ValueError as error:
        raise RecauseError(f"{advice}: {error}") from error
    if values.shape[1] != STATE_SIZE + ACTION_SIZE + 1 or not values.isfinite().all():
        raise RecauseError(f"{advice}, all finite.")
    states, actions, clicks = values.split([STATE_SIZE, ACTION_SIZE, 1], dim=1)
    if not ((clicks >= 0) & (clicks <= MOST_CLICKS) & (states[:, -1:] >= 1)).all():
        raise RecauseError(f"{DATASET} should have from 0 to {MOST_CLICKS} clicks, and steps from 1.")
    states[:, -1] -= 1
    return ActionLog(states=states, actions=actions, clicks=clicks[:, 0], is_published=True)


SOURCES = [SimulatorSource("taobao", TaobaoConfig)]
