"""How much memory this process may use."""

import os
import sys
from contextlib import suppress
from pathlib import Path


def usable_bytes() -> int:
    """Return the least of the machine's memory, a container's cap and the process's limit, as far as they are known."""
    caps = [sys.maxsize]
    if sys.platform != "win32":
        import resource

        caps.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
        caps.extend(resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    with suppress(OSError, ValueError):  # without a cap it says "max"
        caps.append(int(Path("/sys/fs/cgroup/memory.max").read_text(encoding="ascii")))
    return min(cap for cap in caps if cap > 0)
