"""Fit the causal user model, and any others that the chosen policies need."""

from typing import Any

from kedro.pipeline import Pipeline

from recause.pipelines.parameters import DEMO, Parameters
from recause.pipelines.user_model.nodes import choose_if_needed, list_checks, measure_user_log_repetition
from recause.pipelines.wiring import step
from recause.planning.overexposure import measure_repetition
from recause.planning.users.interest import takes_recrec
from recause.planning.users.model import CAUSAL_KINDS
from recause.reports.figures.planning import recovery_figure


def user_model_entry(parameters: Parameters, kind: str, seed: int, part: str = "user_model") -> str:
    """Return the catalog name of one kind and seed of user model, or of another `part` such as its check."""
    return parameters.entry(f"{kind}-user-model", seed, part)


def create_pipeline(parameters: Parameters) -> Pipeline:
    entry, nodes, checks = parameters.entry, [], []
    planted = [entry("truth")] if parameters.dataset == DEMO else []
    fit, check_fit = parameters.domain.fit_user_model, parameters.domain.check_fit
    timed = [entry("repetition")] if parameters.domain.has_items else []
    options: dict[str, Any] = {"sampled": True} if parameters.is_user_log else {}
    if timed:
        measure = measure_user_log_repetition if parameters.is_user_log else measure_repetition
        inputs = [entry("log"), "params:user_model.session_gap"]
        nodes.append(step("sessions.user_model.measure_repetition", measure, inputs, timed[0]))
    played = parameters.chosen_policies() if "planning" in parameters.pipelines else []
    kinds = dict.fromkeys(["causal", *(policy.user_model for policy in played if policy.user_model)])
    if "recrec" in kinds or parameters.is_user_log:
        name, inputs = "sessions.user_model.choose_interest", [entry("log"), *timed]
        nodes.append(step(name, choose_if_needed, inputs, entry("interest"), asked="recrec" in kinds))
    for kind in kinds:
        inputs = [entry("log"), "params:user_model", *timed * (parameters.is_user_log or kind in CAUSAL_KINDS)]
        inputs += [entry("interest")] * takes_recrec(kind, only_clicks=parameters.is_user_log)  # as it may turn out
        group = f"sessions.user_model.{kind}"
        for seed in range(parameters.seeds):
            model, check = (user_model_entry(parameters, kind, seed, part) for part in ("user_model", "check"))
            nodes.append(step(f"{group}.train_seed_{seed}", fit, inputs, model, kind=kind, seed=seed, **options))
            nodes.append(step(f"{group}.check_seed_{seed}", check_fit, [model, *planted], check, seed=seed))
            checks.append(check)
    nodes.append(step("sessions.user_model.list_checks", list_checks, checks, entry("user_models")))
    if planted:
        inputs = [user_model_entry(parameters, "causal", 0), *planted]
        nodes.append(step("sessions.user_model.plot_recovery", recovery_figure, inputs, entry("recovery_plot")))
    return Pipeline(nodes)
