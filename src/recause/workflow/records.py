"""What MLflow is told about each kind of artifact."""

from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from recause.data.columns import USER
from recause.evaluation.choices import Choices
from recause.evaluation.crossfit import CrossFit, UserMetrics
from recause.planning.play import Played
from recause.planning.taobao.users import ActionModel
from recause.planning.training import Planners
from recause.planning.users.model import UserModel
from recause.planning.users.recovery import FitCheck


@dataclass(frozen=True)
class Record:
    parameters: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    curve: pd.DataFrame | None = None  # the first column is the step
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


def record_of(artifact: object) -> Record:
    match artifact:
        case CrossFit(choices=choices):
            return replace(record_of(choices), curve=artifact.curve)
        case Choices():
            scores = artifact.trials.filter(regex="^validation_").rename_axis("trial").reset_index()
            tables = {"settings_by_fold": artifact.describe(), "trials": artifact.trials}
            return Record(artifact.settings[artifact.usual], curve=scores, tables=tables)
        case UserMetrics():
            means = artifact.table.drop(columns=["seed", USER]).groupby("protocol").mean().stack().dropna()
            return Record(metrics={f"{protocol}/{name}": value for (protocol, name), value in means.items()})
        case UserModel() | ActionModel() | Planners():
            return Record(curve=artifact.curve)
        case FitCheck():
            return Record(metrics={f"final/{name}": value for name, value in artifact.measures.items()})
        case Played():
            means = artifact.means().stack()
            metrics = {f"{artifact.protocol}/{mode}/{name}": own for (mode, name), own in means.items()}
            tables = {"choices_by_fold": pd.DataFrame(artifact.choices)} if artifact.choices else {}
            return Record(metrics=metrics, tables=tables)
    return Record()
