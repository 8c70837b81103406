"""A longer search for every model. `recrec` and `baselines` then take its result in place of their own."""

from kedro.pipeline import Pipeline

from recause.models import models
from recause.pipelines.parameters import Parameters
from recause.pipelines.recrec.pipeline import in_rounds
from recause.pipelines.tune.nodes import choose, gather_models, try_some
from recause.pipelines.wiring import step


def create_pipeline(parameters: Parameters) -> Pipeline:
    if not parameters.searched_models:
        return Pipeline([])
    entry, nodes = parameters.entry, []
    for name in parameters.searched_models:
        inputs = [entry("log"), entry("held_out"), f"params:settings.{name}", "params:search.metric"]
        rounds = [{"numbers": numbers} for numbers in parameters.tune.rounds]
        parts = in_rounds(parameters, "tune", name, try_some, inputs, "proposals", rounds)
        tried = [part.outputs[0] for part in parts]
        nodes += [
            *parts,
            step(f"tune.{name}.choose", choose, [*inputs, *tried], entry(name, "tuning"), model=models[name]),
        ]
    searches = [entry(name, "tuning") for name in parameters.searched_models]
    return Pipeline(
        [*nodes, step("tune.gather_models", gather_models, searches, [entry("tuned"), entry("tune_settings")])]
    )
