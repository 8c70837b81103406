"""Kedro's runner. It checks a run's inputs, and hands the run on to be carried out."""

from collections.abc import Callable

from kedro.framework.project import pipelines
from kedro.io import CatalogProtocol
from kedro.pipeline import Pipeline
from kedro.runner import SequentialRunner
from pluggy import PluginManager

from recause.errors import RecauseError
from recause.pipelines.report.pipeline import REPORT_NODE
from recause.workflow.conf import current_parameters
from recause.workflow.lineage import Lineage
from recause.workflow.preflight import Preflight, require_same_parameters
from recause.workflow.runs import Request, Run
from recause.workflow.versions import require_reachable
from recause.workflow.workers import ThisProcess, local_count


class TrackedRunner(SequentialRunner):
    """A Kedro runner that checks and pins a pipeline's inputs, then passes the `Run` to `then` to execute."""

    def __init__(self, request: Request, then: Callable[[Run], None]) -> None:
        super().__init__()
        self._request, self._then = request, then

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
        request, preflight = self._request, Preflight(catalog, dict(pipelines))
        parameters = current_parameters().model_copy(update={"execution": request.execution}).for_kedro()

        require_reachable(request.execution.storage)
        pipeline = Pipeline(node for node in pipeline.nodes if node.name != REPORT_NODE)
        pipeline = preflight.without_pinned_makers(pipeline, request.load_versions)
        pipeline, notices = preflight.fetch_sources(pipeline)
        if not pipeline.nodes:
            raise RecauseError("There is nothing to run with these parameters.")
        known = preflight.pin_inputs(pipeline, request.load_versions)
        stored = Lineage.merged(artifact.lineage for artifact in known.values())
        require_same_parameters(request.given_parameters, parameters, stored)
        self._then(Run(request, run_id, parameters, pipeline, preflight, known, notices, ThisProcess(hook_manager)))
