"""Errors that a user can act on."""

from collections.abc import Iterable
from difflib import get_close_matches


class RecauseError(Exception):
    """A problem with the input or the settings. The message names the cause, so no traceback is needed."""


def suggest(wrong: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or all of them."""
    names = sorted(known)
    if nearest := get_close_matches(wrong, names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names)}."
