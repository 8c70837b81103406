"""Building the pipelines' nodes."""

from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any

from kedro.pipeline import Node


def step(
    name: str,
    function: Callable[..., Any],
    inputs: list[str],
    outputs: str | list[str],
    confirms: str | None = None,
    **fixed: Any,
) -> Node:
    """Build a node. All but the last part of its dotted `name` is its namespace; `fixed` are keyword arguments.

    Pass a model or a policy itself, and not its name. A node that imports a registry is redone when any entry changes.
    """
    namespace, _, short_name = name.rpartition(".")
    if fixed:  # a bare partial would hide the annotations from Kedro, and the source from kedro-viz
        function = update_wrapper(partial(function, **fixed), function)
    return Node(function, inputs, outputs, name=short_name, namespace=namespace or None, confirms=confirms)
