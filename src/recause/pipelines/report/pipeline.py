"""Every run ends with a report on what that run made."""

from collections.abc import Collection, Sequence

from kedro.pipeline import Node

from recause.pipelines.report.nodes import write_report
from recause.pipelines.wiring import step
from recause.reports.sections import PARTS

REPORT_NODE = "write_report"


def report_on(entries: Collection[str], dataset: str, notices: Sequence[str] = ()) -> Node:
    parts = [part for part in PARTS if f"{dataset}.{part}" in entries]
    inputs = [f"{dataset}.{part}" for part in parts]
    return step(REPORT_NODE, write_report, inputs, f"{dataset}.report", dataset=dataset, parts=parts, notices=notices)
