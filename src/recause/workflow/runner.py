"""One run from start to end: checks, tracking, the nodes, and the closing tables."""

import gc
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from kedro.framework.project import pipelines
from kedro.io import CatalogProtocol
from kedro.pipeline import Pipeline
from kedro.runner import SequentialRunner
from pluggy import PluginManager
from rich.console import Console

from recause.errors import RecauseError
from recause.pipelines.execution import ExecutionConfig
from recause.pipelines.report.pipeline import REPORT_NODE, report_on
from recause.reports.page import Report
from recause.reports.terminal import print_report
from recause.workflow.conf import current_parameters
from recause.workflow.failures import unwrapped
from recause.workflow.left_out import notices_of
from recause.workflow.lineage import Lineage
from recause.workflow.live import Will
from recause.workflow.preflight import Preflight, require_same_parameters
from recause.workflow.progress import RunProgress
from recause.workflow.schedule import Schedule
from recause.workflow.shelves import require_reachable
from recause.workflow.store import without_password
from recause.workflow.workers import ThisProcess, local_count, open_workers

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


class TrackedRunner(SequentialRunner):
    def __init__(self, request: Request) -> None:
        super().__init__()
        self._request = request

    def __str__(self) -> str:
        execution = self._request.execution
        if execution.scheduler or local_count(execution) > 1:
            return "tracked parallel runner"
        return f"tracked {SequentialRunner()}"  # kedro-viz records a run's status only if it finds that text

    def _run(
        self,
        pipeline: Pipeline,
        catalog: CatalogProtocol,
        hook_manager: PluginManager | None = None,
        run_id: str | None = None,
    ) -> None:
        assert hook_manager is not None and run_id is not None  # a session always passes them
        request, console = self._request, Console(markup=False, highlight=False)
        parameters = current_parameters().model_copy(update={"execution": request.execution}).for_kedro()
        preflight, here = Preflight(catalog, dict(pipelines)), ThisProcess(hook_manager)

        require_reachable(request.execution.storage)
        pipeline = Pipeline(node for node in pipeline.nodes if node.name != REPORT_NODE)
        pipeline = preflight.without_pinned_makers(pipeline, request.load_versions)
        pipeline, notices = preflight.fetch_sources(pipeline)
        if not pipeline.nodes:
            raise RecauseError("There is nothing to run with these parameters.")
        known = preflight.pin_inputs(pipeline, request.load_versions)
        stored = Lineage.merged(own.lineage for own in known.values())
        require_same_parameters(request.given_parameters, parameters, stored)
        report_node = report_on(pipeline.all_outputs(), parameters["dataset"])
        whole = Pipeline([pipeline, report_node])

        with (
            open_workers(request.execution, here) as workers,
            self._tracking(whole, catalog, parameters, run_id) as tracker,
            RunProgress(whole, preflight.pipelines, console) as progress,
            _sparing_the_collector(),
        ):
            schedule = Schedule(preflight, known, request.execution, run_id, here, workers, [tracker, progress])
            schedule.run(pipeline)
            report = _write_report(schedule, parameters["dataset"], notices)

        print_report(report, console)
        states = Counter(outcome.state for outcome in schedule.outcomes)
        lines = [f"Reused {states['reused']} of {states.total()} nodes from earlier runs."] * ("reused" in states)
        lines += [f"Registered as {uri}" for uri in tracker.registered]
        if tracker.lost:
            lines.append(f"{tracker.lost}. The results are saved, and running again will track them.")
        lines.append(f"Catalog version: {run_id}. `recause ui` shows the runs.")
        console.print("", *lines, f"Report: {catalog[report_node.outputs[0]].address}", sep="\n", soft_wrap=True)

    @contextmanager
    def _tracking(
        self, pipeline: Pipeline, catalog: CatalogProtocol, parameters: dict[str, Any], version: str
    ) -> Iterator["Tracker"]:
        """The will stays unless the run ends well, so the next start tidies up after it."""
        from recause.workflow.tracking import TOKEN, Tracker, open_tidied_store  # loads MLflow, while workers start

        request = self._request
        client = open_tidied_store(request.workspace)
        shelves = [catalog[name].shelf.url for name in pipeline.all_outputs()]
        will = Will(
            version=version,
            workspace=request.workspace,
            shelves=shelves,
            store=without_password(client.tracking_uri),
            token=uuid4().hex,
        )
        will.deposit()
        tags = request.tags | {TOKEN: will.token}
        tracker = Tracker(client, request.workspace, request.name, parameters, tags, pipeline, catalog)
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
            will.discard_unfinished()  # of workers that were lost
        if not tracker.lost:
            will.withdraw()


@contextmanager
def _sparing_the_collector() -> Iterator[None]:
    """The libraries leave many objects, which each full collection would otherwise walk again."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def _write_report(schedule: Schedule, dataset: str, notices: list[str]) -> Report:
    notices = [*notices, *notices_of(schedule.known.values(), schedule.preflight.maker)]
    made = {own.entry for outcome in schedule.outcomes if outcome.state != "left out" for own in outcome.made}
    if not made:
        raise RecauseError("\n".join(notices))
    report = schedule.run_here(report_on(made, dataset, notices)).report
    assert report is not None
    return report
