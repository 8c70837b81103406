"""Turning failures that a user can fix into short errors."""

import errno
import os

from kedro.io import DatasetError

from recause.errors import RecauseError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def unwrapped(error: Exception) -> Exception:
    """Return a short `RecauseError` for an error that Kedro wrapped or for a full disk, and any other as it is."""
    cause: BaseException = error
    while isinstance(cause, DatasetError) and cause.__cause__:
        cause = cause.__cause__
    if isinstance(cause, RecauseError):
        return cause
    # pyarrow and safetensors give only the system's text.
    if any(os.strerror(code) in str(cause) for code in _NO_ROOM):
        return RecauseError(f"The disk is full ({cause}). Make room, as with `recause prune`, and run again to go on.")
    return RecauseError(str(error)) if isinstance(error, DatasetError) else error
