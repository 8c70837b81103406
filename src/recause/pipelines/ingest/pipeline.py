"""Read a source, or generate the demo world, to make a log and its test data."""

from kedro.pipeline import Pipeline

from recause.data.future import hold_out_future
from recause.data.semi_synthetic import semi_synthesise
from recause.data.sources import sources
from recause.data.sources.core import (
    EnvironmentSource,
    RatingsSource,
    SimulatorSource,
    Source,
    TimedSource,
    TimedWorldSource,
    UserLogSource,
)
from recause.data.sources.taobao import read_networks
from recause.data.splits import hold_out
from recause.data.timed_world import generate_timed_world
from recause.data.world import generate_world
from recause.pipelines.ingest.nodes import count_rows, hold_out_user_log, log_actions, read_user_files
from recause.pipelines.parameters import DEMO, Parameters
from recause.pipelines.wiring import step


def create_pipeline(parameters: Parameters) -> Pipeline:
    entry = parameters.entry
    files, log, random_rows, truth, counts = map(entry, ["source", "log", "random_rows", "truth", "counts"])
    splitting = [
        step("ingest.hold_out", hold_out, [log, random_rows, "params:protocol"], entry("held_out")),
        step("ingest.count_rows", count_rows, [log, entry("held_out")], counts),
    ]
    by_time = [step("ingest.hold_out", hold_out_future, [log], entry("held_out")), splitting[1]]
    match None if parameters.dataset == DEMO else sources[parameters.dataset]:
        case None:
            nodes = [
                step("ingest.generate_world", generate_world, ["params:world"], [log, random_rows, truth]),
                *splitting,
            ]
        case Source(read_logs=read_logs, read_truth=read_truth):
            nodes = [step("ingest.read_logs", read_logs, [files, "params:reading"], [log, random_rows]), *splitting]
            if read_truth:
                nodes.append(step("ingest.read_truth", read_truth, [entry("truth_source"), log], truth))
        case RatingsSource(read_ratings=read_ratings):
            inputs = [entry("ratings"), "params:semi_synthetic"]
            nodes = [
                step("ingest.read_ratings", read_ratings, [files], entry("ratings")),
                step("ingest.semi_synthesise", semi_synthesise, inputs, [log, random_rows, truth]),
                *splitting,
            ]
        case EnvironmentSource(read=read):
            nodes = [
                step("ingest.read", read, [files, "params:reading"], [log, truth]),
                step("ingest.count_rows", count_rows, [log], counts),
            ]
        case TimedSource(read_log=read_log, entries=entries):
            nodes = [step("ingest.read_log", read_log, list(map(entry, entries)), log), *by_time]
        case TimedWorldSource():
            nodes = [step("ingest.generate_world", generate_timed_world, ["params:timed_world"], log), *by_time]
        case UserLogSource():
            inputs = [files, "params:reading", *(entry(f"{name}_source") for name in parameters.user_files)]
            nodes = [
                step("ingest.read_own", read_user_files, inputs, [log, entry("origin")], names=parameters.user_files),
                step(
                    "ingest.hold_out", hold_out_user_log, [log, entry("origin"), "params:protocol"], entry("held_out")
                ),
                splitting[1],
            ]
        case SimulatorSource():
            nodes = [
                step("ingest.read_networks", read_networks, [entry("generator_source"), files], truth),
                step("ingest.log_actions", log_actions, [files, truth, "params:reading"], [log, counts]),
            ]
    return Pipeline(nodes)
