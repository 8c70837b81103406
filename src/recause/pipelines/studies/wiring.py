"""A study is some parts, each a node that gives a table, and a node that joins and draws them."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pandas as pd
from kedro.pipeline import Node

from recause.pipelines.parameters import Parameters
from recause.pipelines.wiring import step


class Part(NamedTuple):
    function: Callable[..., pd.DataFrame]
    inputs: list[str]
    fixed: Mapping[str, Any] = {}


def study(
    parameters: Parameters, title: str, draw: Callable[[pd.DataFrame, str], bytes], parts: Mapping[str, Part]
) -> list[Node]:
    if title not in parameters.studies.run or not parts:
        return []
    tables = {name: parameters.entry(name, f"{title}_part") for name in parts}
    nodes = [
        step(f"studies.{title}.{name}", own.function, own.inputs, tables[name], **own.fixed)
        for name, own in parts.items()
    ]
    inputs, outputs = (
        ["params:search.metric", *tables.values()],
        [parameters.entry(f"{title}_{own}") for own in ("study", "plot")],
    )
    return [*nodes, step(f"studies.{title}.gather", gather, inputs, outputs, draw=draw)]


def gather(
    metric: str, *tables: pd.DataFrame, draw: Callable[[pd.DataFrame, str], bytes]
) -> tuple[pd.DataFrame, bytes]:
    """Rows of the main metric come first."""
    table = pd.concat(tables, ignore_index=True)
    if "metric" in table:
        table = table.sort_values("metric", key=lambda names: names != metric, kind="stable")
    return table, draw(table, metric)
