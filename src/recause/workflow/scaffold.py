"""Finding a workspace, and making one for the installed package."""

import shutil
from importlib.metadata import version
from pathlib import Path

from kedro.utils import find_kedro_project

import recause
from recause.errors import RecauseError

_FILES = {
    "pyproject.toml": f"""\
[tool.kedro]
package_name = "recause"
project_name = "recause"
kedro_init_version = "{version("kedro")}"
source_dir = "."
""",
    ".telemetry": "consent: false\n",
    ".gitignore": "/data/\n/conf/local/credentials*\n/.viz/\n/build/\n",
    "conf/local/parameters.yml": """\
# Your changes to the demo world's parameters, which `kedro run` takes when it has no --env. For example:
# seeds: 5
# models: [recrec-f, wmf, popularity]
""",
}


def shipped_conf() -> Path:
    """Return the conf/ folder that comes with recause: inside the package in a wheel, or else the repository's."""
    package = Path(recause.__file__).parent
    return package / "conf" if (package / "conf").is_dir() else package.parents[1] / "conf"


def find_workspace() -> Path:
    """Return the workspace that the current folder is in."""
    if not (workspace := find_kedro_project(Path.cwd())):
        raise RecauseError("This folder is not in a recause workspace. `recause init DIR` makes one.")
    return Path(workspace).resolve()


def create_workspace(folder: Path) -> None:
    """Make a workspace in `folder`, with its own copy of each environment.

    conf/base stays in the package, so that upgrades reach it.
    """
    if taken := [name for name in ("conf", *_FILES) if (folder / name).exists()]:
        raise RecauseError(f"{folder} already has {taken[0]}, so it is left as it is.")
    try:
        shutil.copytree(shipped_conf(), folder / "conf", ignore=shutil.ignore_patterns("base", "local"))
        (folder / "conf/local").mkdir()
        for name, text in _FILES.items():
            (folder / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise RecauseError(f"Cannot make a workspace at {folder}: {error}") from error
