"""A recommender or a planner as an MLflow model. This module is also the loader that the model names."""

import os
from collections.abc import Callable, Iterable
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
from recause.serving.services import Column, service_for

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


class _Served:
    def __init__(self, answer: Callable[..., pd.DataFrame]) -> None:
        self._answer = answer

    def predict(self, rows: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            return self._answer(rows, **params or {})
        except RecauseError as error:  # MLflow's server hides the message of any other exception than its own
            raise MlflowException.invalid_parameter_value(str(error)) from error


def _load_pyfunc(path: str) -> _Served:
    return _Served(service_for(load(path)).answer)
