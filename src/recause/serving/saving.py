"""Saving what users hold: a recommender or a planner."""

import json
import os
import re
import shutil
from collections.abc import Callable
from functools import cached_property, wraps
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
from recause.errors import RecauseError, naming_file
from recause.storage import CONTENTS, Stored, seal, stored_kind, tagged

MODULES = {"Recommender": "recause.serving.recommender", "Planner": "recause.serving.planner"}
_LOCK, _DRAFT = ".save-lock", ".save-draft"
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
        with naming_file(Path(folder)):
            self._save(Path(folder).resolve())

    def _save(self, target: Path) -> None:
        require_replaceable(target)
        if stored_kind(contents_of(target)) or target.is_mount():
            _replace_model(self, target)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as scratch:
            self.write(Path(scratch, "new"))
            try:
                if target.exists():
                    shutil.copymode(target, Path(scratch, "new"))
                Path(scratch, "new").rename(target)
            except OSError:  # another save got there first
                require_replaceable(target)
                _replace_model(self, target)

    @cached_property
    def _ids(self) -> dict[str, pd.Index]:
        return {USER: pd.Index(self.users[ID]), ITEM: pd.Index(self.items[ID])}

    def _known(self, kind: str, ids: Any) -> Tensor:
        index = look_up(self._ids[kind], ids, kind)
        if (index < 0).any():
            unknown = pd.Index(ids, tupleize_cols=False)[index < 0].unique()
            examples = f" Its ids look like {self._ids[kind][:3].tolist()}." if kind == ITEM else ""  # never a user's
            raise RecauseError(
                f"The {self.KIND.lower()} knows no {kind} {unknown[:5].tolist()} "
                f"({len(unknown)} unknown in all).{examples}"
            )
        return torch.as_tensor(index)


def on_its_device[S: Saved, **P, R](method: Callable[Concatenate[S, P], R]) -> Callable[Concatenate[S, P], R]:
    """Make a model's method compute on the device where the model was fitted or loaded."""

    @wraps(method)
    def moved(self: S, /, *arguments: P.args, **keywords: P.kwargs) -> R:
        with devices.computing_on(self._device):
            return method(self, *arguments, **keywords)

    return moved


def require_replaceable(folder: Path) -> None:
    """Refuse a path that holds anything but a saved model, or what a stopped save left there."""
    while folder.exists():
        contents, ours = contents_of(folder), {_LOCK, _DRAFT}
        if stored_kind(contents) in MODULES:
            header = json.loads(contents)
            ours |= {CONTENTS, *header["files"], *header.get("replaced", [])}
        if folder.is_dir() and all(name in ours or _TAGGED.fullmatch(name) for name in _names(folder)):
            return
        if contents_of(folder) == contents:
            raise RecauseError(f"{folder} holds something other than a saved model, so it is left as it is.")


def _replace_model(model: Saved, target: Path) -> None:
    """Add the model's files under new names, switch contents.json to them, and only then delete the old ones.

    Swapping two folders would take two renames, and between them there would be no model.
    """
    from filelock import FileLock

    draft, tag = target / _DRAFT, f".save-{token_hex(6)}"
    with FileLock(target / _LOCK):  # so that two saves do not delete each other's files
        shutil.rmtree(draft, ignore_errors=True)
        replaced = sorted(_names(target) - {CONTENTS, _LOCK})
        try:
            model.write(draft)
            header = json.loads(contents_of(draft))
            del header["checksum"]
            if (target / CONTENTS).exists():
                for file in draft.iterdir():
                    shutil.copymode(target / CONTENTS, file)
            for name in header["files"]:
                (draft / name).rename(target / tagged(name, tag))
            files = {tagged(name, tag): checksum for name, checksum in header["files"].items()}
            (draft / CONTENTS).write_text(seal(header | {"files": files, "tag": tag, "replaced": replaced}), "utf-8")
            (draft / CONTENTS).replace(target / CONTENTS)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        for name in replaced:
            (target / name).unlink()


def _names(folder: Path) -> set[str]:
    return {path.name for path in folder.iterdir()}


def contents_of(folder: Path) -> bytes:
    try:
        return (folder / CONTENTS).read_bytes()
    except OSError:
        return b""
