"""A recommender or a planner as an MLflow model. This module is also the loader that the model names."""

import logging
import os
import re
from collections.abc import Iterable
from contextvars import ContextVar
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from recause.dependencies import installed_versions, needing_extra
from recause.errors import RecauseError
from recause.serving.loading import load
from recause.serving.planner import Planner
from recause.serving.recommender import Recommender
from recause.serving.services import Column, PlannerService, RecommenderService, service_for

os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")  # read when mlflow is imported

with needing_extra("workflow", "An MLflow model"):
    from mlflow.exceptions import MlflowException
    from mlflow.models import ModelSignature
    from mlflow.pyfunc import save_model
    from mlflow.types.schema import AnyType, ColSpec, DataType, ParamSchema, ParamSpec, Schema

_KINDS = {str: DataType.string, int: DataType.long, float: DataType.double, bool: DataType.boolean}


def write_mlflow_model(model: Recommender | Planner, folder: str | os.PathLike[str]) -> None:
    """Write into a new or empty folder. It holds recause's code too, so it needs only published packages."""
    service = service_for(model)
    defaults = service.defaults
    signature = ModelSignature(
        _schema(service.inputs),
        _schema(service.outputs),
        ParamSchema([ParamSpec(name, _KINDS[type(value)], value) for name, value in defaults.items()]),
    )
    with TemporaryDirectory() as scratch:
        model.write(Path(scratch, "model"))
        save_model(
            os.fspath(folder),
            loader_module=__name__,
            data_path=str(Path(scratch, "model")),
            code_paths=[str(Path(__file__).parents[1])],
            signature=signature,
            input_example=(service.example(), defaults),
            pip_requirements=_requirements(),
        )


def _schema(columns: Iterable[Column]) -> Schema:
    return Schema([ColSpec(_KINDS.get(kind, AnyType()), name, required) for name, kind, required in columns])


def _requirements() -> list[str]:
    """What serving needs, as installed. A build label such as +cpu is left off, as no index has it."""
    versions = installed_versions() | {"mlflow": metadata.version("mlflow")}
    return [f"{name}=={version.partition('+')[0]}" for name, version in versions.items()]


_dropped: ContextVar[tuple[str, ...]] = ContextVar("dropped", default=())


def _note_dropped_fields(record: logging.LogRecord) -> bool:
    """Note the columns and params that MLflow drops from a request. Only its warning tells a model of them."""
    if names := re.search(
        r"(?s)(?:Unrecognized params |extra inputs.*?)\[(.*)\]`?\.? (?:are|These)", record.getMessage()
    ):
        _dropped.set((*_dropped.get(), *(name.strip("'\"") for name in names[1].split(", "))))
    return True


class _Served:
    def __init__(self, service: RecommenderService | PlannerService) -> None:
        self._service = service
        logger = logging.getLogger("mlflow.models.utils")
        logger.setLevel(min(logger.getEffectiveLevel(), logging.WARNING))
        logger.addFilter(_note_dropped_fields)

    def predict(self, rows: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        service, dropped = self._service, set(_dropped.get())
        _dropped.set(())
        inputs = [column.name for column in service.inputs]
        answered = {column.name for column in service.outputs} - set(inputs)  # an answer may be sent back as it is
        try:
            if unknown := sorted(dropped - answered):
                raise RecauseError(
                    f"Unknown or misplaced fields {str(unknown)[:200]}. "
                    f"The columns are {inputs}, and the params are {list(service.defaults)}."
                )
            return service.answer(rows, **params or {})
        except RecauseError as error:  # MLflow's server hides the message of any other exception than its own
            raise MlflowException.invalid_parameter_value(str(error)) from error


def _load_pyfunc(path: str) -> _Served:
    return _Served(service_for(load(path)))
