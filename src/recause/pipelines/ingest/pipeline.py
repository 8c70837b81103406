"""A source, or the generated world, becomes a log and the rows that test it."""

from kedro.pipeline import Pipeline

from recause.data.semi_synthetic import semi_synthesise
from recause.data.sources import sources
from recause.data.sources.core import RatingsSource
from recause.data.splits import hold_out
from recause.data.world import generate_world
from recause.pipelines.ingest.nodes import count_rows
from recause.pipelines.parameters import DEMO, Parameters
from recause.pipelines.wiring import step


def create_pipeline(parameters: Parameters) -> Pipeline:
    entry = parameters.entry
    log, random_rows, truth, held_out = map(entry, ["log", "random_rows", "truth", "held_out"])
    nodes = [
        step("ingest.hold_out", hold_out, [log, random_rows, "params:protocol"], held_out),
        step("ingest.count_rows", count_rows, [log, held_out], entry("counts")),
    ]
    if parameters.dataset == DEMO:
        nodes.append(step("ingest.generate_world", generate_world, ["params:world"], [log, random_rows, truth]))
    elif isinstance(source := sources[parameters.dataset], RatingsSource):
        inputs = [entry("ratings"), "params:semi_synthetic"]
        nodes.append(step("ingest.read_ratings", source.read_ratings, [entry("source")], entry("ratings")))
        nodes.append(step("ingest.semi_synthesise", semi_synthesise, inputs, [log, random_rows, truth]))
    else:
        nodes.append(
            step("ingest.read_logs", source.read_logs, [entry("source"), "params:reading"], [log, random_rows])
        )
        if source.read_truth:
            nodes.append(step("ingest.read_truth", source.read_truth, [entry("truth_source"), log], truth))
    return Pipeline(nodes)
