"""The causal user model, and the plain DeepFM that knows nothing of overexposure."""

from kedro.pipeline import Pipeline

from recause.pipelines.parameters import DEMO, Parameters
from recause.pipelines.user_model.nodes import list_checks
from recause.pipelines.wiring import step
from recause.planning.recovery import check_fit
from recause.planning.user_model import fit_user_model
from recause.reports.figures.planning import recovery_figure


def user_model_entry(parameters: Parameters, kind: str, seed: int, part: str = "user_model") -> str:
    return parameters.entry(f"{kind}-user-model", seed, part)


def create_pipeline(parameters: Parameters) -> Pipeline:
    entry = parameters.entry
    planted = [entry("truth")] if parameters.dataset == DEMO else []
    nodes, checks = [], []
    for kind in ("causal", "plain"):
        for seed in range(parameters.seeds):
            model, check = (user_model_entry(parameters, kind, seed, part) for part in ("user_model", "check"))
            inputs, group = [entry("log"), "params:user_model"], f"sessions.user_model.{kind}"
            nodes += [
                step(
                    f"{group}.train_seed_{seed}",
                    fit_user_model,
                    inputs,
                    model,
                    causal=kind == "causal",
                    seed=seed,
                ),
                step(
                    f"{group}.check_seed_{seed}",
                    check_fit,
                    [model, *planted],
                    check,
                    label=f"{kind}-user-model",
                    seed=seed,
                ),
            ]
            checks.append(check)
    nodes.append(step("sessions.user_model.list_checks", list_checks, checks, entry("user_models")))
    if planted:
        inputs = [user_model_entry(parameters, "causal", 0), *planted]
        nodes.append(step("sessions.user_model.plot_recovery", recovery_figure, inputs, entry("recovery_plot")))
    return Pipeline(nodes)
