"""What a stored artifact was made from, so that it can be reused, and is never mixed with those of other origins."""

import dataclasses
import json
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from recause.storage import seal, unseal
from recause.workflow.code import module_hash
from recause.workflow.versions import MANIFEST, VersionStore

_MANIFEST_FORMAT = 1


class Lineage(BaseModel):
    """The fingerprints and parameters of everything that an artifact was made from.

    `fingerprints` covers the artifact, its ancestors, and whatever their nodes made beside them. A fingerprint hashes a
    node's name, parameters, inputs and our code, so a repeated run agrees with the first.
    """

    fingerprints: dict[str, str] = {}
    parameters: dict[str, Any] = {}  # of every node on the way

    @classmethod
    def merged(cls, parts: Iterable[Lineage]) -> Self:
        whole = cls()
        for part in parts:
            whole.fingerprints |= part.fingerprints
            whole.parameters |= part.parameters
        return whole

    def conflict(self, other: Lineage) -> str | None:
        """Return the earliest entry whose fingerprint differs between the two lineages, if any."""
        return next(
            (
                name
                for name, fingerprint in self.fingerprints.items()
                if other.fingerprints.get(name, fingerprint) != fingerprint
            ),
            None,
        )

    def extended(self, outputs: Iterable[str], fingerprint: str) -> Lineage:
        """Return a copy that also gives each of `outputs` this fingerprint."""
        return Lineage(fingerprints=self.fingerprints | dict.fromkeys(outputs, fingerprint), parameters=self.parameters)


class Manifest(BaseModel):
    """A version's lineage.json: how it was made, and its files' checksums. A version is complete once it has one."""

    format: int = _MANIFEST_FORMAT
    entry: str = ""  # empty, like most of this, if it was saved from outside a run
    recipe: str = ""  # a node with this recipe would make the same artifact
    left_out: str = ""  # why there is no artifact
    read: dict[str, str] = {}  # the versions of the node's inputs
    files: dict[str, str] = {}  # checksums
    lineage: Lineage = Lineage()

    @classmethod
    def read_from(cls, store: VersionStore, version: str) -> Self:
        return cls.model_validate(
            unseal(store.manifest(version), f"{store.url}/{version}/{MANIFEST}", _MANIFEST_FORMAT)
        )

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(seal(self.model_dump(mode="json")), encoding="utf-8")


@dataclasses.dataclass(frozen=True)
class ArtifactVersion:
    """The version of an entry that a run reads, or has made."""

    entry: str
    version: str
    manifest: Manifest

    @property
    def lineage(self) -> Lineage:
        """The manifest's lineage. A version saved from outside a run gets a fingerprint from its checksums."""
        stored = self.manifest.lineage
        return (
            stored if self.entry in stored.fingerprints else stored.extended([self.entry], digest(self.manifest.files))
        )


def digest(*parts: Any) -> str:
    """Hash values, functions and classes to 16 hex digits that are the same in every process."""
    return sha256(json.dumps(parts, default=_plain).encode()).hexdigest()[:16]


def _plain(value: Any) -> Any:
    """Convert a value that JSON cannot encode to a form that is the same in every process.

    A function or class includes a hash of the code that it can run.
    """
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if hasattr(value, "__qualname__"):
        enclosed = [cell.cell_contents for cell in getattr(value, "__closure__", None) or []]
        owner = getattr(value, "__self__", None)
        return [value.__module__, value.__qualname__, module_hash(value.__module__), owner, enclosed]
    if isinstance(value, BaseModel):
        return [type(value), value.model_dump()]
    if dataclasses.is_dataclass(value):
        return [type(value), *(getattr(value, field.name) for field in dataclasses.fields(value))]
    return repr(value)


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the leaves of a nested mapping, with dotted keys."""
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
