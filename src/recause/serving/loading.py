"""Opening a saved model, with only its own kind's imports."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

from recause import devices
from recause.errors import RecauseError
from recause.serving.saving import MODULES, contents_of
from recause.storage import stored_kind


def load(folder: str | os.PathLike[str], *, device: devices.Device = "cpu") -> Any:
    """Open a saved `Recommender` or `Planner`. It is safe to call while another process saves to the folder."""
    folder = Path(folder)
    while True:
        contents = contents_of(folder)
        kind = kind if (kind := stored_kind(contents)) in MODULES else "Recommender"  # whose `read` says what is wrong
        try:
            with devices.computing_on(device):
                return getattr(import_module(MODULES[kind]), kind).read(folder)
        except RecauseError:
            if contents_of(folder) == contents:  # otherwise a save has replaced the files, so read the new ones
                raise
