"""The libraries that recause requires."""

import re
from importlib import metadata


def installed_versions() -> dict[str, str]:
    required = (re.split(r"[^\w.-]", line)[0] for line in metadata.requires("recause") or [] if "extra ==" not in line)
    return {name: metadata.version(name) for name in sorted(required)}
