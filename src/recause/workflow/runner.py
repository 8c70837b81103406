"""Kedro's runner. It checks a run's inputs, and hands the run on to be carried out."""

from collections.abc import Callable, Mapping
from typing import Any

from kedro.framework.project import pipelines
from kedro.io import CatalogProtocol
from kedro.pipeline import Pipeline
from kedro.runner import SequentialRunner
from pluggy import PluginManager

from recause.errors import RecauseError
from recause.pipelines.ingest.nodes import NO_RANDOM_ROWS
from recause.pipelines.parameters import Parameters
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

        _require_usable(request.given_parameters, current_parameters(), pipeline)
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


def _require_usable(given: Mapping[str, Any], parameters: Parameters, pipeline: Pipeline) -> None:
    """Refuse a --params value that the run would pass over. The same value in conf/ is only a default."""
    if idle := [name for name in given.get("settings", {}) if name not in parameters.models]:
        raise RecauseError(f"--params has settings for {idle[0]}, which is not in models.")
    splits = parameters.entry("held_out") in pipeline.all_outputs()
    lacks_rows = parameters.is_user_log and not parameters.random_rows
    if splits and lacks_rows and "protocol" in given and "holdout" in parameters.protocol:
        raise RecauseError(NO_RANDOM_ROWS.format("holdout"))
