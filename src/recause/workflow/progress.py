"""A progress bar for each pipeline."""

from collections import Counter
from collections.abc import Mapping
from typing import Self

from kedro.pipeline import Node, Pipeline
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from recause.workflow.outcomes import Outcome


class RunProgress:
    """Without a terminal there are no bars, only a line as each pipeline ends."""

    def __init__(self, pipeline: Pipeline, registered: Mapping[str, Pipeline], console: Console) -> None:
        self._console = console
        order = [name for name in registered if name != "__default__"]
        self._groups = {node.name: name for name in order for node in registered[name].nodes}
        self._left = Counter(self._groups.get(node.name, "report") for node in pipeline.nodes)
        self._seconds = dict.fromkeys(self._left, 0.0)
        self._states: dict[str, Counter[str]] = {group: Counter() for group in self._left}
        columns = (
            TextColumn("{task.description}"),
            BarColumn(24),
            MofNCompleteColumn(),
            TextColumn("{task.fields[note]}"),
        )
        self._bars = Progress(*columns, console=console, disable=not console.is_terminal, refresh_per_second=4)
        self._tasks = {
            group: self._bars.add_task(group, total=self._left[group], note="")
            for group in [*order, "report"]
            if group in self._left
        }

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bars.stop()

    def node_started(self, node: Node) -> None:
        self._bars.update(self._tasks[self._groups.get(node.name, "report")], note=node.name.partition(".")[2])

    def node_failed(self, node: Node) -> None:
        self._bars.update(self._tasks[self._groups.get(node.name, "report")], note=f"{node.name} failed")

    def node_finished(self, outcome: Outcome) -> None:
        group = self._groups.get(outcome.node.name, "report")
        self._left[group] -= 1
        self._seconds[group] += outcome.seconds
        self._states[group][outcome.state] += 1
        skipped = (f"{count} {state}" for state, count in self._states[group].items() if state != "ran")
        note = ", ".join([f"{self._seconds[group]:.1f} s", *skipped])
        self._bars.update(self._tasks[group], advance=1, note=note)
        if not self._left[group] and not self._console.is_terminal:
            self._console.print(f"{group} finished in {note}")
