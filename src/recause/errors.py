"""Errors that a user can act on."""

from collections.abc import Iterable
from difflib import get_close_matches


class RecauseError(Exception):
    """A task with the input or the settings. The message names the cause, so no traceback is needed."""


class UnsuitedError(RecauseError):
    """One model or step cannot take this data, as when it is too large. A run leaves it out and goes on."""


class MissingExtraError(RecauseError, ImportError):
    """A feature needs libraries that are not installed."""


def suggest(wrong: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or all of them."""
    names = sorted(known)
    if nearest := get_close_matches(wrong, names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names)}."
