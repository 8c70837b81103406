"""One run from start to end: checks, tracking, the nodes, and the closing tables."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kedro.framework.project import pipelines
from kedro.io import CatalogProtocol
from kedro.pipeline import Pipeline
from kedro.runner import SequentialRunner
from pluggy import PluginManager
from rich.console import Console

from recause.errors import RecauseError
from recause.pipelines.report.pipeline import REPORT_NODE, report_on
from recause.reports.terminal import print_report
from recause.workflow.conf import current_parameters
from recause.workflow.hooks import NodeHooks
from recause.workflow.lineage import Lineage
from recause.workflow.preflight import Preflight, require_same_parameters
from recause.workflow.progress import RunProgress
from recause.workflow.tracking import Tracker


@dataclass(frozen=True)
class Request:
    """What the user asked for."""

    workspace: Path
    name: str
    given_parameters: dict[str, Any]
    load_versions: dict[str, str]
    tags: dict[str, str]


class TrackedRunner(SequentialRunner):
    def __init__(self, request: Request) -> None:
        super().__init__()
        self._request = request

    def __str__(self) -> str:
        return f"tracked {SequentialRunner()}"  # kedro-viz records a run's status only if it finds that text

    def _run(
        self,
        pipeline: Pipeline,
        catalog: CatalogProtocol,
        hook_manager: PluginManager | None = None,
        run_id: str | None = None,
    ) -> None:
        assert hook_manager is not None  # a session always passes one
        request, console = self._request, Console(markup=False, highlight=False)
        parameters = current_parameters().for_kedro()
        preflight = Preflight(catalog, dict(pipelines))

        pipeline = Pipeline(node for node in pipeline.nodes if node.name != REPORT_NODE)
        pipeline = preflight.without_pinned_makers(pipeline, request.load_versions)
        pipeline, notices = preflight.fetch_sources(pipeline)
        if not pipeline.nodes:
            raise RecauseError("There is nothing to run with these parameters.")
        stored = preflight.pin_inputs(pipeline, request.load_versions)
        require_same_parameters(request.given_parameters, parameters, Lineage.merged(own for _, own in stored.values()))
        report = report_on(pipeline, parameters["dataset"], notices)
        pipeline = Pipeline([pipeline, report])

        with RunProgress(pipeline, preflight.pipelines, console) as progress:
            tracker = Tracker(request.workspace, request.name, parameters, request.tags, pipeline)
            hooks = NodeHooks(preflight, stored, tracker, progress)
            hook_manager.register(hooks)
            try:
                super()._run(pipeline, catalog, hook_manager, run_id)
            except BaseException as error:  # Kedro's own error hooks miss Ctrl-C
                failed = isinstance(error, Exception)
                tracker.close("FAILED" if failed else "KILLED", str(error) if failed else "Interrupted.")
                raise
            tracker.close("FINISHED")

        assert hooks.report is not None
        print_report(hooks.report, console)
        console.print(f"\nCatalog version: {run_id}. `recause ui` shows the runs.", soft_wrap=True)
        console.print(f"Report: {catalog[report.outputs[0]].path}", soft_wrap=True)
