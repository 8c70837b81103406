"""Train the planners in the simulator, then play every policy in the true environment."""

from kedro.pipeline import Pipeline

from recause.pipelines.parameters import Parameters
from recause.pipelines.planning.nodes import gather_seeds, play, rank_policies, train
from recause.pipelines.user_model.pipeline import user_model_entry
from recause.pipelines.wiring import step
from recause.planning.environment import make_rules
from recause.planning.policies import policies


def create_pipeline(parameters: Parameters) -> Pipeline:
    entry = parameters.entry
    rules, truth = entry("rules"), entry("truth")
    nodes = [step("sessions.make_rules", make_rules, ["params:environment", entry("log"), truth], rules)]
    for name in parameters.policies:
        policy, group, played = policies[name], f"sessions.{name}", []
        for seed in range(parameters.seeds):
            knowledge = [user_model_entry(parameters, policy.knows, seed)] if policy.needs_user_model else []
            if policy.planned:
                planner = entry(name, seed, "planner")
                inputs = [rules, *knowledge, "params:ppo"]
                nodes.append(step(f"{group}.train_seed_{seed}", train, inputs, planner, seed=seed))
                knowledge = [planner]
            played.append(entry(name, seed, "sessions"))
            inputs = [rules, truth, *knowledge]
            nodes.append(step(f"{group}.play_seed_{seed}", play, inputs, played[-1], policy=name, seed=seed))
        nodes.append(step(f"{group}.gather_seeds", gather_seeds, played, entry(name, "sessions")))
    played = [entry(name, "sessions") for name in parameters.policies]
    tables = [entry("planning"), entry("planning_comparisons"), entry("planning_plot")]
    nodes.append(step("sessions.rank_policies", rank_policies, played, tables, environment=parameters.dataset))
    return Pipeline(nodes)
