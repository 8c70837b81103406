"""The ReCRec paper's Figures 3 to 10."""

from kedro.pipeline import Node

from recause.models import models
from recause.pipelines.parameters import Parameters
from recause.pipelines.studies.nodes import ablate, analyse_exposure, vary_bias, vary_setting
from recause.pipelines.studies.wiring import Part, study
from recause.pipelines.wiring import step
from recause.reports.figures import studies as figures
from recause.reports.figures.exposure import exposure_figure

_PERSONAL = ("recrec-f", "recrec-f-paper")
_ANALYSED = ("recrec-i", "recrec-i-paper", *_PERSONAL)


def preference_studies(parameters: Parameters) -> list[Node]:
    entry, names = (
        parameters.entry,
        [name for name in parameters.models if name in (parameters.studies.models or [name])],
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
        *study(parameters, "exposure", exposure_figure, exposures),
        *study(parameters, "ablation", figures.ablation_figure, ablations),
        *study(parameters, "dimension", figures.dimension_figure, varying("dimension", sized)),
        *study(parameters, "popularity_weight", figures.popularity_figure, varying("popularity_weight", personal)),
    ]
    if "cutoff" in parameters.studies.run:
        nodes.append(step("studies.cutoff", figures.cutoff_figure, [entry("leaderboard")], entry("cutoff_plot")))
    return nodes
