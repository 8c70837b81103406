"""The CIRS slides' analyses."""

from kedro.pipeline import Node

from recause.pipelines.parameters import Parameters
from recause.pipelines.studies.boredom_nodes import analyse_fatigue, vary_decays, vary_exit_rule
from recause.pipelines.studies.wiring import Part, study
from recause.pipelines.user_model.pipeline import user_model_entry
from recause.planning.studies import analyse_satisfaction
from recause.reports.figures import fatigue as figures


def boredom_studies(parameters: Parameters) -> list[Node]:
    entry, nodes = parameters.entry, []
    log, world, training = entry("log"), [entry("log"), entry("truth")], ["params:simulator", "params:ppo"]
    seeds = range(min(parameters.seeds, parameters.studies.planning_seeds))
    if not parameters.is_continuous:
        fits = [user_model_entry(parameters, "causal", seed) for seed in range(parameters.seeds)]
        nodes += study(
            parameters, "satisfaction", figures.satisfaction_figure, {"log": Part(analyse_satisfaction, [log])}
        )
        nodes += study(parameters, "fatigue", figures.fatigue_figure, {"log": Part(analyse_fatigue, [log, *fits])})
    if "planning" not in parameters.pipelines or parameters.is_own:  # the rest need true rewards
        return nodes

    rules = {}
    for policy in parameters.chosen_policies():
        if policy.name in parameters.studies.policies:
            fits = [user_model_entry(parameters, policy.user_model, seed) for seed in seeds if policy.user_model]
            inputs = ["params:environment", "params:studies.exit_rule", *world, *training, *fits]
            rules[policy.name] = Part(
                vary_exit_rule, inputs, {"policy": policy, "seeds": seeds, "dataset": parameters.dataset}
            )
    nodes += study(parameters, "exit_rule", figures.exit_rule_figure, rules)
    if not parameters.is_continuous:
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
        nodes += study(parameters, "decay", figures.decay_figure, decays)
    return nodes
