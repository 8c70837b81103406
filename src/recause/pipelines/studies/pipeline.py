"""The ReCRec paper's Figures 3 to 10. Each study runs on the models and data that suit it."""

from collections.abc import Callable
from typing import Any

from kedro.pipeline import Node, Pipeline

from recause.models import models
from recause.pipelines.parameters import Parameters
from recause.pipelines.studies.nodes import ablate, analyse_exposure, gather_models, vary_bias, vary_setting
from recause.pipelines.wiring import step
from recause.reports.figures import studies as figures
from recause.reports.figures.exposure import exposure_figure

_PERSONAL = ("recrec-f", "recrec-f-paper")
_ANALYSED = ("recrec-i", "recrec-i-paper", *_PERSONAL)


def create_pipeline(parameters: Parameters) -> Pipeline:
    entry, chosen = parameters.entry, parameters.studies
    data, seeds = [entry("log"), entry("held_out")], "params:seeds"
    names = chosen.models or parameters.models
    nodes: list[Node] = []

    def study(
        title: str, draw: Any, suited: list[str], work: Callable[[str], tuple[Any, list[str], dict[str, Any]]]
    ) -> None:
        """`work(model)` gives the function, inputs and keywords of that model's part."""
        if title not in chosen.run or not suited:
            return
        parts = [entry(name, f"{title}_part") for name in suited]
        for name, part in zip(suited, parts, strict=True):
            function, inputs, fixed = work(name)
            nodes.append(step(f"studies.{title}.{name}", function, inputs, part, **fixed))
        outputs = [entry(f"{title}_study"), entry(f"{title}_plot")]
        nodes.append(
            step(f"studies.{title}.gather_models", gather_models, ["params:search.metric", *parts], outputs, draw=draw)
        )

    def varying(setting: str) -> Callable[[str], tuple[Any, list[str], dict[str, Any]]]:
        levels = f"params:studies.{setting}"
        return lambda name: (vary_setting, [*data, entry(name, "choices"), levels, seeds], {"setting": setting})

    def searching(name: str) -> list[str]:
        return [f"params:settings.{name}", "params:search", seeds]

    worlds = [entry("ratings"), "params:semi_synthetic", "params:studies.bias_strength"]
    personal = [name for name in names if name in _PERSONAL]
    study(
        "bias_strength",
        figures.bias_figure,
        names if parameters.is_semi_synthetic else [],
        lambda name: (vary_bias, [*worlds, *searching(name)], {"model": name}),
    )
    study(
        "exposure",
        exposure_figure,
        [name for name in names if name in _ANALYSED],
        lambda name: (analyse_exposure, [*data, *(entry(name, seed, "fit") for seed in range(parameters.seeds))], {}),
    )
    study(
        "ablation", figures.ablation_figure, personal, lambda name: (ablate, [*data, *searching(name)], {"model": name})
    )
    sized = [name for name in names if "dimension" in models[name].config.model_fields]
    study("dimension", figures.dimension_figure, sized, varying("dimension"))
    study("popularity_weight", figures.popularity_figure, personal, varying("popularity_weight"))
    if "cutoff" in chosen.run:
        nodes.append(step("studies.cutoff", figures.cutoff_figure, [entry("leaderboard")], entry("cutoff_plot")))
    return Pipeline(nodes)
