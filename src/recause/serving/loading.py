"""Opening a saved model, with only its own kind's imports."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

from recause import devices
from recause.serving.saving import HOMES, stored_kind


def load(folder: str | os.PathLike[str], *, device: devices.Device = "cpu") -> Any:
    """Open a saved `Recommender` or `Planner`."""
    kind = stored_kind(Path(folder))
    kind = kind if kind in HOMES else "Recommender"  # whose `read` then says what is wrong
    with devices.computing_on(device):
        return getattr(import_module(HOMES[kind]), kind).read(Path(folder))
