"""The catalog, for notebooks and scripts."""

from kedro.framework.session import KedroSession
from kedro.framework.startup import bootstrap_project
from kedro.io import CatalogProtocol

from recause.workflow.scaffold import find_workspace


def open_catalog(env: str | None = None) -> CatalogProtocol:
    """Open the catalog of the workspace in or above the current folder. Each entry loads its newest version."""
    workspace = find_workspace()
    bootstrap_project(workspace)
    return KedroSession.create(workspace, env=env).load_context().catalog
