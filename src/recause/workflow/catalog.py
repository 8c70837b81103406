"""The catalog, for notebooks and scripts."""

from pathlib import Path

from kedro.framework.session import KedroSession
from kedro.framework.startup import bootstrap_project
from kedro.io import CatalogProtocol
from kedro.utils import find_kedro_project

from recause.errors import RecauseError


def open_catalog(env: str | None = None) -> CatalogProtocol:
    """That of the workspace in or above the current folder. Each entry loads its newest version."""
    workspace = find_kedro_project(Path.cwd())
    if workspace is None:
        raise RecauseError("This folder is not in a recause workspace.")
    bootstrap_project(workspace)
    return KedroSession.create(workspace, env=env).load_context().catalog
