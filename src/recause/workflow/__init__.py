"""Kedro and MLflow glue: configuration, datasets, lineage, tracking and the runner."""

import os

# Before mlflow is imported. Child processes inherit these.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("KEDRO_DISABLE_TELEMETRY", "true")
