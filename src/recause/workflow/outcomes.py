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
    node: Node
    state: Literal["ran", "reused", "left out"]
    seconds: float
    read: dict[str, str]
    made: list[ArtifactVersion]
    record: Record = field(default_factory=Record)


class Watcher(Protocol):
    def node_started(self, node: Node) -> None:
        """Not called for a node that is reused, or whose inputs were left out."""

    def node_finished(self, outcome: Outcome) -> None: ...

    def node_failed(self, node: Node) -> None: ...


def slowest_first(outcomes: Iterable[Outcome]) -> pd.DataFrame:
    rows = [(own.node.name, own.state, round(own.seconds, 3)) for own in outcomes]
    return pd.DataFrame(rows, columns=["node", "state", "seconds"]).sort_values("seconds", ascending=False)
