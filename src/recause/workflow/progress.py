"""A progress bar for each pipeline."""

from collections import Counter
from collections.abc import Mapping

from kedro.pipeline import Node, Pipeline
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from recause.workflow.outcomes import Outcome


def progress_bars(console: Console) -> Progress:
    columns = TextColumn("{task.description}"), BarColumn(24), MofNCompleteColumn(), TextColumn("{task.fields[note]}")
    return Progress(*columns, console=console, disable=not console.is_terminal, refresh_per_second=4)


class RunProgress:
    """Shows a progress bar for each pipeline. Without a terminal, it prints a line as each one ends."""

    def __init__(self, bars: Progress, pipeline: Pipeline, registered: Mapping[str, Pipeline], label: str) -> None:
        self._bars, self._console = bars, bars.console
        order = [name for name in registered if name != "__default__"]
        self._groups = {node.name: name for name in order for node in registered[name].nodes}
        self._left = Counter(self._groups.get(node.name, "report") for node in pipeline.nodes)
        self._seconds = dict.fromkeys(self._left, 0.0)
        self._states: dict[str, Counter[str]] = {group: Counter() for group in self._left}
        self._titles = {group: f"{label} {group}".strip() for group in [*order, "report"] if group in self._left}
        self._tasks = {
            group: bars.add_task(title, total=self._left[group], note="") for group, title in self._titles.items()
        }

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
            self._console.print(f"{self._titles[group]} finished in {note}")
