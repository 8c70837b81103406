"""Executing checked runs: MLflow tracking, the nodes, and the closing tables."""

import gc
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from kedro.pipeline import Node, Pipeline
from rich.console import Console
from rich.rule import Rule
from rich.text import Text

from recause.errors import RecauseError
from recause.pipelines.execution import ExecutionConfig
from recause.pipelines.report.pipeline import report_on
from recause.reports.page import Report
from recause.reports.terminal import print_report
from recause.workflow.failures import unwrapped
from recause.workflow.left_out import notices_of
from recause.workflow.lineage import ArtifactVersion
from recause.workflow.live import CleanupRecord
from recause.workflow.preflight import Preflight
from recause.workflow.progress import RunProgress, progress_bars
from recause.workflow.schedule import Schedule, run_together
from recause.workflow.store import without_password
from recause.workflow.workers import ThisProcess, open_workers

if TYPE_CHECKING:
    from recause.workflow.tracking import Tracker


@dataclass(frozen=True)
class Request:
    """What the user asked for."""

    workspace: Path
    name: str
    given_parameters: dict[str, Any]
    load_versions: dict[str, str]
    tags: dict[str, str]
    execution: ExecutionConfig


@dataclass(frozen=True)
class Run:
    """A run on one data set, checked and ready to execute. `known` holds the stored inputs that it reads."""

    request: Request
    version: str
    parameters: dict[str, Any]
    pipeline: Pipeline
    preflight: Preflight
    known: dict[str, ArtifactVersion]
    notices: list[str]
    here: ThisProcess

    @property
    def dataset(self) -> str:
        return self.parameters["dataset"]

    @cached_property
    def report_node(self) -> Node:
        return report_on(self.pipeline.all_outputs(), self.dataset)

    @cached_property
    def with_report(self) -> Pipeline:
        return Pipeline([self.pipeline, self.report_node])


def carry_out(runs: Sequence[Run]) -> None:
    """Execute the runs together, on the first one's workers.

    Each is stored, tracked and reported as if it ran alone.
    """
    console, schedules = Console(markup=False, highlight=False), []
    with ExitStack() as stack:
        workers = stack.enter_context(open_workers(runs[0].request.execution, runs[0].here))
        trackers = [stack.enter_context(_tracking(run)) for run in runs]
        bars = stack.enter_context(progress_bars(console))
        stack.enter_context(_sparing_the_collector())
        for run, tracker in zip(runs, trackers, strict=True):
            progress = RunProgress(bars, run.with_report, run.preflight.pipelines, run.dataset * (len(runs) > 1))
            config, watchers = run.request.execution, (tracker, progress)
            pool = run.here if isinstance(workers, ThisProcess) else workers  # so that its session's hooks see it
            schedules.append(
                Schedule(run.pipeline, run.preflight, run.known, config, run.version, run.here, pool, watchers)
            )
        run_together(schedules)
        reports = list(map(_write_report, runs, schedules, strict=True))
    for run, schedule, tracker, report in zip(runs, schedules, trackers, reports, strict=True):
        if len(runs) > 1:
            console.print("", Rule(Text(run.dataset)))
        _print_closing(console, run, schedule, tracker, report)


@contextmanager
def _tracking(run: Run) -> Iterator[Tracker]:
    """Track one run in MLflow. If it fails, keep its cleanup record, so the next run can delete partial files."""
    from recause.workflow.tracking import TOKEN, Tracker, open_tidied_store  # loads MLflow, while workers start

    request, catalog = run.request, run.preflight.catalog
    client = open_tidied_store(request.workspace)
    cleanup = CleanupRecord(
        version=run.version,
        workspace=request.workspace,
        shelves=[catalog[name].store.url for name in run.with_report.all_outputs()],
        store=without_password(client.tracking_uri),
        token=uuid4().hex,
    )
    cleanup.save()
    tags = request.tags | {TOKEN: cleanup.token}
    tracker = Tracker(client, request.workspace, request.name, run.parameters, tags, run.with_report, catalog)
    try:
        yield tracker
    except Exception as error:
        tracker.close("FAILED", str(unwrapped(error)))
        raise
    except BaseException:  # Kedro's own error hooks miss Ctrl-C
        tracker.close("KILLED", "Interrupted.")
        raise
    tracker.close("FINISHED")
    if request.execution.scheduler:
        cleanup.discard_unfinished()  # of workers that were lost
    if not tracker.lost:
        cleanup.delete()


@contextmanager
def _sparing_the_collector() -> Iterator[None]:
    """Hide existing objects from the garbage collector during the block.

    The libraries leave many objects, which each full collection would otherwise walk again.
    """
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def _write_report(run: Run, schedule: Schedule) -> Report:
    notices = [*run.notices, *notices_of(schedule.known.values(), run.preflight.maker)]
    made = {artifact.entry for outcome in schedule.outcomes if outcome.state != "left out" for artifact in outcome.made}
    if not made:
        raise RecauseError("\n".join(notices))
    report = schedule.run_here(report_on(made, run.dataset, notices)).report
    assert report is not None
    return report


def _print_closing(console: Console, run: Run, schedule: Schedule, tracker: Tracker, report: Report) -> None:
    print_report(report, console)
    states = Counter(outcome.state for outcome in schedule.outcomes)
    lines = [f"Reused {states['reused']} of {states.total()} nodes from earlier runs."] * ("reused" in states)
    lines += [f"Registered as {uri}" for uri in tracker.registered]
    if tracker.lost:
        lines.append(f"{tracker.lost}. The results are saved, and running again will track them.")
    lines.append(f"Catalog version: {run.version}. `recause ui` shows the runs.")
    address = run.preflight.catalog[run.report_node.outputs[0]].address
    console.print("", *lines, f"Report: {address}", sep="\n", soft_wrap=True)
