"""What a stored artifact was made from, so that artifacts of different origins are never mixed."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

import recause


class Lineage(BaseModel):
    """`fingerprints` covers the artifact, its ancestors, and whatever their nodes made beside them.

    A fingerprint hashes a node's name, parameters, inputs and our code, so a repeated run agrees with the first.
    """

    format: int = 1
    fingerprints: dict[str, str] = {}
    parameters: dict[str, Any] = {}  # of every node on the way

    @classmethod
    def merged(cls, parts: Iterable["Lineage"]) -> Self:
        whole = cls()
        for part in parts:
            whole.fingerprints |= part.fingerprints
            whole.parameters |= part.parameters
        return whole

    def conflict(self, other: "Lineage") -> str | None:
        """The earliest entry of which the two saw different contents."""
        return next(
            (name for name, own in self.fingerprints.items() if other.fingerprints.get(name, own) != own),
            None,
        )

    def extended(
        self, node: str, outputs: Iterable[str], parameters: Mapping[str, Any], files: Mapping[str, str]
    ) -> "Lineage":
        """The lineage of a node's outputs, given that of its inputs. `files` are hashes of raw files."""
        recipe = json.dumps([node, self.fingerprints, parameters, files, code_hash()], sort_keys=True)
        fingerprint = sha256(recipe.encode()).hexdigest()[:16]
        return Lineage(
            fingerprints=self.fingerprints | dict.fromkeys(outputs, fingerprint),
            parameters=self.parameters | dict(parameters),
        )


@cache
def code_hash() -> str:
    sources = sorted(Path(recause.__file__).parent.rglob("*.py"))
    return sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
