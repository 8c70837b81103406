"""Kedro's entry point to the pipelines, which are built from the parameters."""

from importlib import import_module

from kedro.pipeline import Pipeline

from recause.pipelines.report.pipeline import report_on
from recause.workflow.conf import current_parameters


def register_pipelines() -> dict[str, Pipeline]:
    """Build the current environment's pipelines. The default runs those in `pipelines`, then the report."""
    parameters = current_parameters()
    pipelines: dict[str, Pipeline] = {
        name: import_module(f"recause.pipelines.{name}.pipeline").create_pipeline(parameters)
        for name in [*parameters.pipelines, *["tune"] * ("recrec" in parameters.pipelines), "studies"]
    }
    whole = Pipeline(pipelines[name] for name in parameters.pipelines)
    return {"__default__": Pipeline([whole, report_on(whole.all_outputs(), parameters.dataset)]), **pipelines}
