"""Saving and opening what users hold: a recommender or a planner."""

import json
import os
import re
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar, cast

from pydantic import PrivateAttr

from recause import devices
from recause.errors import RecauseError
from recause.storage import CONTENTS, TENSORS, Stored

_HOMES = {"Recommender": "recause.serving.recommender", "Planner": "recause.serving.planner"}


Method = TypeVar("Method", bound=Callable[..., Any])


def on_own_device(method: Method) -> Method:
    @wraps(method)
    def moved(self: "Saved", *arguments: Any, **keywords: Any) -> Any:
        with devices.computing_on(self._device):
            return method(self, *arguments, **keywords)

    return cast(Method, moved)


class Saved(Stored):
    _device: str = PrivateAttr(default_factory=lambda: devices.current())  # where it was fitted or loaded

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write to a folder that is new, empty, or holds only an earlier model, which it replaces."""
        target = Path(folder).resolve()
        require_replaceable(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as scratch:
            self.write(Path(scratch, "new"))
            if target.exists():
                target.rename(Path(scratch, "old"))
            Path(scratch, "new").rename(target)


def require_replaceable(folder: Path) -> None:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if _kind(folder) in _HOMES:
        tables = re.findall(r'"\$table": "(.+)"', (folder / CONTENTS).read_text(encoding="utf-8"))
        if {path.name for path in folder.iterdir()} <= {CONTENTS, TENSORS, *(f"{name}.parquet" for name in tables)}:
            return
    raise RecauseError(f"{folder} holds something other than a saved model, so it is left as it is.")


def load(folder: str | os.PathLike[str], *, device: devices.Device = "cpu") -> Any:
    """Open a saved `Recommender` or `Planner`."""
    kind = _kind(Path(folder))
    kind = kind if kind in _HOMES else "Recommender"  # whose `read` then says what is wrong
    with devices.computing_on(device):
        return getattr(import_module(_HOMES[kind]), kind).read(Path(folder))


def _kind(folder: Path) -> str:
    try:
        return str(json.loads((folder / CONTENTS).read_bytes())["kind"])
    except (OSError, ValueError, KeyError, TypeError):
        return ""
