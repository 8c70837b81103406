"""Kedro and MLflow glue: configuration, datasets, lineage, tracking and the runner."""

import os

from recause.dependencies import needing_extra

# Before mlflow is imported. Child processes inherit these.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("KEDRO_DISABLE_TELEMETRY", "true")

with needing_extra("workflow", "A workspace"):
    import kedro  # noqa: F401
