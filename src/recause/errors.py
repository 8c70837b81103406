"""Errors that a user can act on."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path


class RecauseError(Exception):
    """A problem with the input or the settings. The message names the cause, so no traceback is needed."""


class UnsuitedError(RecauseError):
    """One model or step cannot take this data, as when it is too large. A run leaves it out and goes on."""


class MissingExtraError(RecauseError, ImportError):
    """A feature needs libraries that are not installed."""


@contextmanager
def naming_file(path: Path) -> Iterator[None]:
    """Make a failure to write, such as a full disk, name the file that was asked for and not a draft of it."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


def suggest(wrong: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the known name nearest to `wrong`, or all of them if none is near."""
    names = sorted(known)
    if nearest := get_close_matches(wrong, names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names)}."
