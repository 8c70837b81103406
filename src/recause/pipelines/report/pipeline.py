"""Every run ends with a report on what that run made."""

from collections.abc import Collection, Sequence
from typing import Any

from kedro.pipeline import Node

from recause.pipelines.wiring import step
from recause.reports.page import Report
from recause.reports.sections import PARTS, build_sections

REPORT_NODE = "write_report"


def report_on(entries: Collection[str], dataset: str, notices: Sequence[str] = ()) -> Node:
    """Build the node that writes the report, from those of `entries` that a section can use."""
    parts = [part for part in PARTS if f"{dataset}.{part}" in entries]
    inputs = [f"{dataset}.{part}" for part in parts]
    return step(REPORT_NODE, write_report, inputs, f"{dataset}.report", dataset=dataset, parts=parts, notices=notices)


def write_report(*results: Any, dataset: str, parts: list[str], notices: Sequence[str]) -> Report:
    return Report(dataset, build_sections(dict(zip(parts, results, strict=True))), notices)
