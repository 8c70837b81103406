"""Kedro's project settings."""

import warnings

from recause.workflow.conf import ConfigLoader
from recause.workflow.session import Session

SESSION_CLASS = Session
CONFIG_LOADER_CLASS = ConfigLoader
CONFIG_LOADER_ARGS = {
    "base_env": "base",
    "default_run_env": "local",
    "merge_strategy": {"parameters": "soft"},
}
DISABLE_HOOKS_FOR_PLUGINS = ("kedro-telemetry",)

# Kedro registers its resolvers in a way that omegaconf 2.4 warns about on every run.
warnings.filterwarnings("ignore", message=r".*register_new_resolver")
warnings.filterwarnings("ignore", message="ORJSONResponse is deprecated")  # within kedro-viz
# Entries are named dataset.model.seed.kind, while nodes are grouped by pipeline.
warnings.filterwarnings("ignore", message=r"One or more dataset names contain '\.'")
