"""Saving what users hold: a recommender or a planner."""

import json
import os
import re
from collections.abc import Callable
from functools import cached_property, wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar, cast

import pandas as pd
import torch
from pydantic import PrivateAttr
from torch import Tensor

from recause import devices
from recause.data.columns import ID, ITEM, USER
from recause.data.own.ids import look_up
from recause.errors import RecauseError
from recause.storage import CONTENTS, TENSORS, Stored

HOMES = {"Recommender": "recause.serving.recommender", "Planner": "recause.serving.planner"}


Method = TypeVar("Method", bound=Callable[..., Any])


def on_own_device(method: Method) -> Method:
    @wraps(method)
    def moved(self: "Saved", *arguments: Any, **keywords: Any) -> Any:
        with devices.computing_on(self._device):
            return method(self, *arguments, **keywords)

    return cast(Method, moved)


class Saved(Stored):
    users: pd.DataFrame
    items: pd.DataFrame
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

    @cached_property
    def _ids(self) -> dict[str, pd.Index]:
        return {USER: pd.Index(self.users[ID]), ITEM: pd.Index(self.items[ID])}

    def _known(self, kind: str, ids: Any) -> Tensor:
        index = look_up(self._ids[kind], ids, kind)
        if (index < 0).any():
            unknown = pd.Index(ids, tupleize_cols=False)[index < 0].unique()
            raise RecauseError(
                f"The {type(self).__name__.lower()} knows no {kind} {unknown[:5].tolist()} "
                f"({len(unknown)} unknown in all). Its ids look like {self._ids[kind][:3].tolist()}."
            )
        return torch.as_tensor(index)


def require_replaceable(folder: Path) -> None:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if stored_kind(folder) in HOMES:
        tables = re.findall(r'"\$table": "(.+)"', (folder / CONTENTS).read_text(encoding="utf-8"))
        if {path.name for path in folder.iterdir()} <= {CONTENTS, TENSORS, *(f"{name}.parquet" for name in tables)}:
            return
    raise RecauseError(f"{folder} holds something other than a saved model, so it is left as it is.")


def stored_kind(folder: Path) -> str:
    try:
        return str(json.loads((folder / CONTENTS).read_bytes())["kind"])
    except (OSError, ValueError, KeyError, TypeError):
        return ""
