"""ReCRec: choose settings for each fold of users, then fit them with each seed."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from kedro.pipeline import Node, Pipeline

from recause.models import models
from recause.pipelines.parameters import Parameters
from recause.pipelines.recrec.nodes import list_settings, search, train, try_some
from recause.pipelines.recrec.two_stage_nodes import fit_ranker, fit_signals
from recause.pipelines.wiring import step
from recause.training.fit import AUTO


def is_recrec(model: str) -> bool:
    """Return whether a model belongs to the recrec pipeline. The control without exposure counts as a baseline."""
    return model.startswith("recrec") and model != "recrec-no-exposure"


def create_pipeline(parameters: Parameters) -> Pipeline:
    searched = fit_models("recrec", [name for name in parameters.models if is_recrec(name)], parameters)
    return searched + fit_two_stage(parameters) if AUTO.name in parameters.models else searched


def two_stage_data(parameters: Parameters) -> list[str]:
    """Return the entries that each node of `auto` takes last. A user's log comes with its threshold."""
    return list(map(parameters.entry, ["log", "held_out", *["origin"] * parameters.is_user_log]))


def fit_two_stage(parameters: Parameters) -> Pipeline:
    """Build the nodes that fit the signals and the ranker of `auto`, with each seed."""
    data, name, nodes = two_stage_data(parameters), AUTO.name, []
    for seed in range(parameters.seeds):
        signals, rankers = (parameters.entry(name, seed, kind) for kind in ("signals", "rankers"))
        nodes += [
            step(f"preference.{name}.fit_signals_seed_{seed}", fit_signals, data, signals, seed=seed),
            step(f"preference.{name}.fit_ranker_seed_{seed}", fit_ranker, [signals, *data], rankers, seed=seed),
        ]
    return Pipeline(nodes)


def fit_models(group: str, names: list[str], parameters: Parameters) -> Pipeline:
    """Build the nodes that search each named model's settings, and fit it with each seed."""
    entry = parameters.entry
    data = [entry("log"), entry("held_out")]
    nodes = []
    for name in names:
        choices, inputs = entry(name, "choices"), [*data, f"params:settings.{name}", "params:search", entry("tuned")]
        rounds: list[dict[str, Any]] = [{}, {}] if parameters.execution.search_parts > 1 else []
        parts = in_rounds(parameters, "preference", name, try_some, inputs, "trials", rounds)
        tried = [part.outputs[0] for part in parts]
        nodes += [*parts, step(f"preference.{name}.search", search, [*inputs, *tried], choices, model=models[name])]
        nodes += [
            step(
                f"preference.{name}.train_seed_{seed}",
                train,
                [*data, choices],
                entry(name, seed, "fit"),
                model=models[name],
                seed=seed,
            )
            for seed in range(parameters.seeds)
        ]
    if names:
        searches = [entry(name, "choices") for name in names]
        nodes.append(step(f"preference.list_{group}_settings", list_settings, searches, entry(f"{group}_settings")))
    return Pipeline(nodes)


def in_rounds(
    parameters: Parameters,
    group: str,
    model: str,
    function: Callable[..., Any],
    inputs: list[str],
    kind: str,
    rounds: Sequence[Mapping[str, Any]],
) -> list[Node]:
    """Build a node for each part of each round of a search.

    `rounds` holds each round's keyword arguments. A part also takes the outputs of all earlier rounds.
    """
    nodes: list[Node] = []
    parts = parameters.execution.search_parts
    for number, keywords in enumerate(rounds, 1):
        taken = [*inputs, *(node.outputs[0] for node in nodes)]
        for part in range(parts):
            label, fixed = (
                f"round_{number}_part_{part}",
                {"model": models[model], "part": part, "parts": parts, **keywords},
            )
            output = parameters.entry(model, f"{label}_{kind}")
            nodes.append(step(f"{group}.{model}.{label}", function, taken, output, **fixed))
    return nodes
