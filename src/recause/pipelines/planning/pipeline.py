"""Train the planners in the simulator, then play every policy in the true environment."""

from kedro.pipeline import Pipeline

from recause.pipelines.parameters import Parameters
from recause.pipelines.planning import action_nodes, nodes
from recause.pipelines.user_model.pipeline import user_model_entry
from recause.pipelines.wiring import step
from recause.reports.figures.sessions import sessions_figure


def create_pipeline(parameters: Parameters) -> Pipeline:
    entry, own = parameters.entry, action_nodes if parameters.is_continuous else nodes
    rules, truth = entry("rules"), entry("truth")
    inputs = ["params:environment", entry("log"), truth]
    steps = [step("sessions.make_rules", own.make_rules, inputs, rules, dataset=parameters.dataset)]
    for policy in parameters.chosen_policies():
        name, group = policy.name, f"sessions.{policy.name}"
        played = [entry(name, seed, "sessions") for seed in range(parameters.seeds)]
        for seed, output in enumerate(played):
            knowledge = [user_model_entry(parameters, policy.user_model, seed)] if policy.user_model else []
            if policy.takes == "planner":
                inputs, planners = [rules, *knowledge, "params:simulator", "params:ppo"], entry(name, seed, "planner")
                steps.append(step(f"{group}.train_seed_{seed}", own.train, inputs, planners, seed=seed))
                knowledge.append(planners)
            elif policy.takes == "outlook":
                knowledge.append("params:simulator")
            steps.append(
                step(f"{group}.play_seed_{seed}", own.play, [rules, truth, *knowledge], output, policy=name, seed=seed)
            )
        steps.append(step(f"{group}.gather_seeds", nodes.gather_seeds, played, entry(name, "sessions")))
    played = [entry(name, "sessions") for name in parameters.policies]
    tables = [entry("planning"), entry("planning_comparisons"), entry("planning_plot")]
    steps.append(step("sessions.rank_policies", nodes.rank_policies, played, tables))
    if not parameters.is_continuous:
        inputs = [rules, "params:shown_users_seed", *played]
        steps.append(step("sessions.plot_sessions", sessions_figure, inputs, entry("sessions_plot")))
    return Pipeline(steps)
