"""A longer search for every model. `recrec` and `baselines` then take its result in place of their own."""

from kedro.pipeline import Pipeline

from recause.pipelines.parameters import Parameters
from recause.pipelines.tune.nodes import gather_models, tune
from recause.pipelines.wiring import step


def create_pipeline(parameters: Parameters) -> Pipeline:
    entry, nodes = parameters.entry, []
    for name in parameters.models:
        settings = [f"params:settings.{name}", "params:search.metric", "params:tune"]
        inputs = [entry("log"), entry("held_out"), *settings, entry("journal")]
        nodes.append(step(f"tune.{name}", tune, inputs, entry(name, "tuning"), model=name))
    searches = [entry(name, "tuning") for name in parameters.models]
    return Pipeline(
        [*nodes, step("tune.gather_models", gather_models, searches, [entry("tuned"), entry("tune_settings")])]
    )
