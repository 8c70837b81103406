"""Train the planners in the simulator, then play every policy in the true environment, or else a simulated one."""

from collections.abc import Iterator
from typing import Any

from kedro.pipeline import Node, Pipeline

from recause.pipelines.parameters import Parameters
from recause.pipelines.planning import nodes
from recause.pipelines.user_model.pipeline import user_model_entry
from recause.pipelines.wiring import step
from recause.planning.policies.cirs import CIRS
from recause.planning.policies.core import Policy
from recause.planning.rules import simulate_truth
from recause.reports.figures.planning import sessions_figure


def played_policies(parameters: Parameters) -> list[Policy]:
    """Return the chosen policies. For a user's log, drop those that need true rewards, since it has none."""
    return [
        policy for policy in parameters.chosen_policies() if not (policy.takes == "truth" and parameters.is_user_log)
    ]


def create_pipeline(parameters: Parameters) -> Pipeline:
    entry, domain = parameters.entry, parameters.domain
    log, rules, truth = entry("log"), entry("rules"), entry("truth")
    first_model, policies = user_model_entry(parameters, "causal", 0), played_policies(parameters)
    inputs = ["params:environment", log, truth]
    steps = [step("sessions.make_rules", nodes.make_rules, inputs, rules, dataset=parameters.dataset, domain=domain)]
    if parameters.is_user_log:
        steps.append(step("sessions.simulate_truth", simulate_truth, [first_model, "params:simulator"], truth))
    for policy in policies:
        steps += _policy_steps(parameters, policy)
    if played := [entry(policy.name, "sessions") for policy in policies]:
        tables = [entry("planning"), entry("planning_comparisons"), entry("planning_plot")]
        steps.append(step("sessions.rank_policies", nodes.rank_policies, played, tables))
    if played and domain.has_items:
        inputs = [rules, "params:shown_users_seed", *played]
        steps.append(step("sessions.plot_sessions", sessions_figure, inputs, entry("sessions_plot")))
    if CIRS.name in parameters.policies and domain.has_items:  # the first seed, and never the luckiest
        inputs = [log, rules, truth, first_model, entry(CIRS.name, 0, "planner")]
        steps.append(step("sessions.export_planner", nodes.export_planner, inputs, entry("planner"), policy=CIRS))
    return Pipeline(steps)


def _policy_steps(parameters: Parameters, policy: Policy) -> Iterator[Node]:
    entry, name, group = parameters.entry, policy.name, f"sessions.{policy.name}"
    played = [entry(name, seed, "sessions") for seed in range(parameters.seeds)]
    for seed, output in enumerate(played):
        fixed: dict[str, Any] = {"domain": parameters.domain, "seed": seed}
        knowledge = [user_model_entry(parameters, policy.user_model, seed)] if policy.user_model else []
        if policy.takes == "planner":
            checkpoint, planners = entry(name, seed, "checkpoint"), entry(name, seed, "planner")
            inputs = [entry("rules"), *knowledge, "params:simulator", "params:ppo", checkpoint]
            yield step(f"{group}.train_seed_{seed}", nodes.train, inputs, planners, confirms=checkpoint, **fixed)
            knowledge.append(planners)
        elif policy.takes == "prior":
            knowledge.append("params:simulator")
        inputs = [entry("rules"), entry("truth"), *knowledge]
        yield step(f"{group}.play_seed_{seed}", nodes.play, inputs, output, policy=policy, **fixed)
    yield step(f"{group}.gather_seeds", nodes.gather_seeds, played, entry(name, "sessions"))
