"""Saving and loading what users hold: a recommender or a planner."""

import json
import os
import re
from collections.abc import Callable
from functools import cached_property, wraps
from importlib import import_module
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from typing import Any, Concatenate

import pandas as pd
import torch
from pydantic import PrivateAttr
from torch import Tensor

from recause import devices
from recause.data.columns import ID, ITEM, USER
from recause.data.user_log.ids import look_up
from recause.errors import RecauseError
from recause.storage import CONTENTS, Stored, seal, stored_kind, tagged

_MODULES = {"Recommender": "recause.serving.recommender", "Planner": "recause.serving.planner"}
_LOCK = ".save-lock"
_TAGGED = re.compile(r".+\.save-[0-9a-f]{12}\.(parquet|safetensors)")


class Saved(Stored):
    """A model that takes and returns the user's own ids, and can be saved to a folder."""

    users: pd.DataFrame
    items: pd.DataFrame
    _device: str = PrivateAttr(default_factory=lambda: devices.current())  # where it was fitted or loaded

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model to a folder that is new, is empty, or holds only an earlier model.

        An earlier model is replaced in one step: whenever the save is stopped, the folder holds one or the other.
        """
        target = Path(folder).resolve()
        require_replaceable(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as scratch:
            draft = Path(scratch, "new")
            self.write(draft)
            try:
                draft.rename(target)
            except OSError:
                if not target.is_dir():
                    raise
                _replace_model(target, draft)

    @cached_property
    def _ids(self) -> dict[str, pd.Index]:
        return {USER: pd.Index(self.users[ID]), ITEM: pd.Index(self.items[ID])}

    def _known(self, kind: str, ids: Any) -> Tensor:
        index = look_up(self._ids[kind], ids, kind)
        if (index < 0).any():
            unknown = pd.Index(ids, tupleize_cols=False)[index < 0].unique()
            raise RecauseError(
                f"The {self.KIND.lower()} knows no {kind} {unknown[:5].tolist()} "
                f"({len(unknown)} unknown in all). Its ids look like {self._ids[kind][:3].tolist()}."
            )
        return torch.as_tensor(index)


def on_its_device[S: Saved, **P, R](method: Callable[Concatenate[S, P], R]) -> Callable[Concatenate[S, P], R]:
    """Make a model's method compute on the device where the model was fitted or loaded."""

    @wraps(method)
    def moved(self: S, /, *arguments: P.args, **keywords: P.kwargs) -> R:
        with devices.computing_on(self._device):
            return method(self, *arguments, **keywords)

    return moved


def load(folder: str | os.PathLike[str], *, device: devices.Device = "cpu") -> Any:
    """Open a saved `Recommender` or `Planner`. It is safe to call while another process saves to the folder."""
    folder = Path(folder)
    while True:
        contents = _contents(folder)
        kind = kind if (kind := stored_kind(contents)) in _MODULES else "Recommender"  # whose `read` says what is wrong
        try:
            with devices.computing_on(device):
                return getattr(import_module(_MODULES[kind]), kind).read(folder)
        except RecauseError:
            if _contents(folder) == contents:  # otherwise a save has replaced the files, so read the new ones
                raise


def require_replaceable(folder: Path) -> None:
    """Refuse a path that holds anything but a saved model, or what a stopped save left beside one."""
    while folder.exists():
        contents, ours = _contents(folder), set()
        if stored_kind(contents) in _MODULES:
            header = json.loads(contents)
            ours = {CONTENTS, _LOCK, *header["files"], *header.get("replaced", [])}
        if folder.is_dir() and all(name in ours or (ours and _TAGGED.fullmatch(name)) for name in _names(folder)):
            return
        if _contents(folder) == contents:
            raise RecauseError(f"{folder} holds something other than a saved model, so it is left as it is.")


def _replace_model(target: Path, draft: Path) -> None:
    """Move the draft's files in under new names, switch contents.json to them, and only then delete the old ones.

    Swapping the folders would take two renames, and between them there would be no model.
    """
    from filelock import FileLock

    header, tag = json.loads(_contents(draft)), f".save-{token_hex(6)}"
    del header["checksum"]
    require_replaceable(target)
    with FileLock(target / _LOCK):  # so that two saves do not delete each other's files
        replaced = sorted(_names(target) - {CONTENTS, _LOCK})
        for name in header["files"]:
            (draft / name).rename(target / tagged(name, tag))
        files = {tagged(name, tag): checksum for name, checksum in header["files"].items()}
        (draft / CONTENTS).write_text(seal(header | {"files": files, "tag": tag, "replaced": replaced}), "utf-8")
        (draft / CONTENTS).replace(target / CONTENTS)
        for name in replaced:
            (target / name).unlink()


def _names(folder: Path) -> set[str]:
    return {path.name for path in folder.iterdir()}


def _contents(folder: Path) -> bytes:
    try:
        return (folder / CONTENTS).read_bytes()
    except OSError:
        return b""
