"""What became of each node."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, Protocol

import pandas as pd
from kedro.pipeline import Node

from recause.workflow.lineage import ArtifactVersion
from recause.workflow.records import Record


@dataclass(frozen=True)
class Outcome:
    """Whether a node ran, was reused or was left out, with the versions that it read and made."""

    node: Node
    state: Literal["ran", "reused", "left out"]
    seconds: float
    read: dict[str, str]
    made: list[ArtifactVersion]
    record: Record = field(default_factory=Record)


class Watcher(Protocol):
    """An observer of a run's nodes, such as the progress bars or the MLflow tracker."""

    def node_started(self, node: Node) -> None:
        """Note that a node was submitted. Not called if it is reused, or if its inputs were left out."""

    def node_finished(self, outcome: Outcome) -> None: ...

    def node_failed(self, node: Node) -> None: ...


def slowest_first(outcomes: Iterable[Outcome]) -> pd.DataFrame:
    """Tabulate each node's state and seconds, slowest first."""
    rows = [(outcome.node.name, outcome.state, round(outcome.seconds, 3)) for outcome in outcomes]
    return pd.DataFrame(rows, columns=["node", "state", "seconds"]).sort_values("seconds", ascending=False)
