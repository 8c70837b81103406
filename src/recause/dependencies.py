"""The libraries that recause and its extras require."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import metadata

from recause.errors import MissingExtraError

_ADVICE = {"workflow": ", which runs on Python 3.14"}  # Kedro does not start on 3.15


def installed_versions(*extras: str) -> dict[str, str]:
    """Return the version of each installed library that recause, or one of these extras, requires."""
    versions = {}
    for line in sorted(metadata.requires("recause") or []):
        name, extra = re.split(r"[^\w.-]", line)[0], re.search(r"extra == .([\w-]+)", line)
        if not extra or extra[1] in extras:
            with suppress(metadata.PackageNotFoundError):
                versions[name] = metadata.version(name)
    return versions


@contextmanager
def needing_extra(extra: str, what: str) -> Iterator[None]:
    """Around imports of an extra's libraries: if one is missing, say that `what` needs the extra, and how to get it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{what} needs the {extra} extra{_ADVICE.get(extra, '')}. "
            f'In a clone of recause, run: pip install ".[{extra}]"'
        ) from error
