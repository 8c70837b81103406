"""What MLflow is told about each kind of artifact."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
from pydantic import BaseModel, ConfigDict

from recause.data.columns import USER
from recause.experiments.crossfit import CrossFit, UserMetrics
from recause.planning.play import SessionResults
from recause.planning.taobao.users import ActionModel
from recause.planning.training import Planners
from recause.planning.users.model import UserModel
from recause.planning.users.recovery import FitCheck
from recause.ranking.two_stage import Rankers, Signals
from recause.reports.figures.curves import curve_figure
from recause.search.task import Choices
from recause.workflow.lineage import flatten

Child = tuple[str, str]  # the model, and seed_N or tuning


def child_of(entry: str) -> Child | None:
    """Return the MLflow child run that a catalog entry belongs to, or None if it belongs to the parent."""
    found = re.fullmatch(r"[^.]+\.([^.]+)\.(?:(seed_\d+)\.\w+|tuning)", entry)
    return (found[1], found[2] or "tuning") if found else None


class Record(BaseModel):
    """What one node logs in its MLflow child run. It is stored with the outputs, so reuse can log it again."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", ser_json_inf_nan="constants")

    parameters: dict[str, str] = {}
    metrics: list[tuple[str, float, int]] = []  # name, value, step
    files: dict[str, bytes] = {}


def as_parameters(values: Mapping[str, Any]) -> dict[str, str]:
    """Flatten nested settings into MLflow parameters: dotted keys and text values."""
    return {
        key: ", ".join(map(str, value)) if isinstance(value, list) else str(value) for key, value in flatten(values)
    }


def record_node(parameters: Mapping[str, Any], inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> Record:
    """Collect the parameters, metrics and files that a node logs. They are empty if it has no child run."""
    record, settings = Record(), dict(parameters)
    if not (child := child_of(next(iter(outputs)))):
        return record
    for name, artifact in inputs.items():
        if child_of(name) == child:  # a run that only scores a stored fit still shows its settings
            settings |= _facts(artifact).parameters
    for facts in map(_facts, outputs.values()):
        settings |= facts.parameters
        record.metrics += [(name, float(value), 0) for name, value in facts.metrics.items()]
        record.files |= {f"{name}.csv": table.to_csv(index=False).encode() for name, table in facts.tables.items()}
        if facts.curve is not None:
            points = facts.curve.set_index(facts.curve.columns[0]).stack().dropna()
            record.metrics += [(f"training/{name}", float(value), int(step)) for (step, name), value in points.items()]
            if len(facts.curve) > 1:
                record.files["learning_curves.png"] = curve_figure(facts.curve)
    record.parameters = as_parameters(settings)
    return record


@dataclass(frozen=True)
class _Facts:
    parameters: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    curve: pd.DataFrame | None = None  # the first column is the step
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


def _settings_used(choices: Choices) -> dict[str, Any]:
    """Return each setting's value or, where folds differ, each fold's, as in "holdout: 8, 8, 32, 8, 8"."""
    used = dict(choices.settings[0])
    for key, value in used.items():
        if any(settings[key] != value for settings in choices.settings):
            used[key] = "; ".join(
                f"{protocol}: {', '.join(str(choices.settings[index][key]) for index in folds)}"
                for protocol, folds in choices.by_fold.items()
            )
    return used


def _facts(artifact: object) -> _Facts:
    match artifact:
        case CrossFit(choices=choices):
            return replace(_facts(choices), curve=artifact.curve)
        case Choices():
            scores = artifact.trials.filter(regex="^validation_").rename_axis("trial").reset_index()
            tables = {"settings_by_fold": artifact.describe(), "trials": artifact.trials}
            return _Facts(_settings_used(artifact), curve=scores, tables=tables)
        case Signals():
            return _Facts({"signals": list(artifact.by_name)})
        case Rankers(comparison=check):
            return _Facts(
                {"ranker": artifact.unseen.name, "ranker_with_repeats": artifact.with_seen.name},
                {f"check/{row['protocol']}/lead_over_{row['rival']}": row["lead"] for row in check.to_dict("records")},
                artifact.curve.rename(columns={"loss": "ranker_loss"}) if len(artifact.curve) else None,
                {"check": check},
            )
        case UserMetrics():
            means = artifact.table.drop(columns=["seed", USER]).groupby("protocol").mean().stack().dropna()
            return _Facts(metrics={f"{protocol}/{name}": value for (protocol, name), value in means.items()})
        case UserModel() | ActionModel() | Planners():
            return _Facts(curve=artifact.curve)
        case FitCheck():
            return _Facts(metrics={f"final/{name}": value for name, value in artifact.measures.items()})
        case SessionResults():
            means = artifact.means().stack()
            metrics = {f"{artifact.protocol}/{mode}/{name}": value for (mode, name), value in means.items()}
            tables = {"choices_by_fold": pd.DataFrame(artifact.choices)} if artifact.choices else {}
            return _Facts(metrics=metrics, tables=tables)
    return _Facts()
