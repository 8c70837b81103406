"""The papers' analyses. Each study runs on the models and data that suit it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pandas as pd
from kedro.pipeline import Node, Pipeline

from recause.models import models
from recause.pipelines.parameters import Parameters
from recause.pipelines.studies.boredom_nodes import analyse_fatigue, vary_decays, vary_exit_rule
from recause.pipelines.studies.nodes import ablate, analyse_exposure, vary_bias, vary_setting
from recause.pipelines.user_model.pipeline import user_model_entry
from recause.pipelines.wiring import step
from recause.planning.studies import analyse_satisfaction
from recause.reports.figures import fatigue
from recause.reports.figures import preference as figures


def create_pipeline(parameters: Parameters) -> Pipeline:
    parts = {"evaluate": preference_studies, "user_model": boredom_studies}
    return Pipeline(
        node for needed, studies in parts.items() if needed in parameters.pipelines for node in studies(parameters)
    )


class Part(NamedTuple):
    """One node of a study: its function, catalog inputs and fixed keyword arguments."""

    function: Callable[..., pd.DataFrame]
    inputs: list[str]
    fixed: Mapping[str, Any] = {}


def study(
    parameters: Parameters, title: str, draw: Callable[[pd.DataFrame, str], bytes], parts: Mapping[str, Part]
) -> list[Node]:
    """Build a node for each part of a study, and one that gathers and draws them. Empty if it is not asked for."""
    if title not in parameters.studies.run or not parts:
        return []
    tables = {name: parameters.entry(name, f"{title}_part") for name in parts}
    nodes = [
        step(f"studies.{title}.{name}", part.function, part.inputs, tables[name], **part.fixed)
        for name, part in parts.items()
    ]
    inputs, outputs = (
        ["params:search.metric", *tables.values()],
        [parameters.entry(f"{title}_{kind}") for kind in ("study", "plot")],
    )
    return [*nodes, step(f"studies.{title}.gather", gather, inputs, outputs, draw=draw)]


def gather(
    metric: str, *tables: pd.DataFrame, draw: Callable[[pd.DataFrame, str], bytes]
) -> tuple[pd.DataFrame, bytes]:
    """Join a study's tables, with the rows of the main metric first, and draw its figure."""
    table = pd.concat(tables, ignore_index=True)
    if "metric" in table:
        table = table.sort_values("metric", key=lambda names: names != metric, kind="stable")
    return table, draw(table, metric)


_PERSONAL = ("recrec-f", "recrec-f-paper")
_ANALYSED = ("recrec-i", "recrec-i-paper", *_PERSONAL)


def preference_studies(parameters: Parameters) -> list[Node]:
    """Build the nodes of ReCRec's studies, each for the models that suit it."""
    entry, names = (
        parameters.entry,
        [name for name in parameters.searched_models if name in (parameters.studies.models or [name])],
    )
    data = [entry("log"), entry("held_out")]
    worlds = [entry("ratings"), "params:semi_synthetic", "params:studies.bias_strength"]

    def varying(setting: str, suited: list[str]) -> dict[str, Part]:
        rest = [f"params:studies.{setting}", "params:seeds"]
        return {
            name: Part(
                vary_setting, [*data, entry(name, "choices"), *rest], {"model": models[name], "setting": setting}
            )
            for name in suited
        }

    def searching(name: str) -> list[str]:
        return [f"params:settings.{name}", "params:search", "params:seeds"]

    def fits(name: str) -> list[str]:
        return [entry(name, seed, "fit") for seed in range(parameters.seeds)]

    personal = [name for name in names if name in _PERSONAL]
    sized = [name for name in names if "dimension" in models[name].config.model_fields]
    biases = {name: Part(vary_bias, [*worlds, *searching(name)], {"model": models[name]}) for name in names}
    exposures = {name: Part(analyse_exposure, [*data, *fits(name)]) for name in names if name in _ANALYSED}
    ablations = {name: Part(ablate, [*data, *searching(name)], {"model": models[name]}) for name in personal}
    nodes = [
        *study(parameters, "bias_strength", figures.bias_figure, biases if parameters.is_semi_synthetic else {}),
        *study(parameters, "exposure", figures.exposure_figure, exposures),
        *study(parameters, "ablation", figures.ablation_figure, ablations),
        *study(parameters, "dimension", figures.dimension_figure, varying("dimension", sized)),
        *study(parameters, "popularity_weight", figures.popularity_figure, varying("popularity_weight", personal)),
    ]
    if "cutoff" in parameters.studies.run:
        nodes.append(step("studies.cutoff", figures.cutoff_figure, [entry("leaderboard")], entry("cutoff_plot")))
    return nodes


def boredom_studies(parameters: Parameters) -> list[Node]:
    """Build the nodes of the studies of boredom that suit this data set."""
    entry, nodes = parameters.entry, []
    log, world, training = entry("log"), [entry("log"), entry("truth")], ["params:simulator", "params:ppo"]
    seeds = range(min(parameters.seeds, parameters.studies.planning_seeds))
    if parameters.domain.has_items:
        fits = [user_model_entry(parameters, "causal", seed) for seed in range(parameters.seeds)]
        nodes += study(
            parameters, "satisfaction", fatigue.satisfaction_figure, {"log": Part(analyse_satisfaction, [log])}
        )
        nodes += study(parameters, "fatigue", fatigue.fatigue_figure, {"log": Part(analyse_fatigue, [log, *fits])})
    if "planning" not in parameters.pipelines or parameters.is_user_log:  # the rest need true rewards
        return nodes

    rules = {}
    for policy in parameters.chosen_policies():
        if policy.name in parameters.studies.policies:
            fits = [user_model_entry(parameters, policy.user_model, seed) for seed in seeds if policy.user_model]
            inputs = ["params:environment", "params:studies.exit_rule", *world, *training, *fits]
            rules[policy.name] = Part(
                vary_exit_rule,
                inputs,
                {"policy": policy, "seeds": seeds, "dataset": parameters.dataset, "domain": parameters.domain},
            )
    nodes += study(parameters, "exit_rule", fatigue.exit_rule_figure, rules)
    if parameters.domain.has_items:
        inputs = [
            entry("rules"),
            *world,
            entry("repetition"),
            "params:studies.decay_steps",
            "params:user_model",
            *training,
        ]
        decays = {
            f"decay-{place}": Part(vary_decays, inputs, {"fitted": level, "seeds": seeds})
            for place, level in enumerate(parameters.studies.decay_steps)
        }
        nodes += study(parameters, "decay", fatigue.decay_figure, decays)
    return nodes
