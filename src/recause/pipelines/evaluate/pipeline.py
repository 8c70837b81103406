"""Score every fit on its held-out users, and compare the models."""

from kedro.pipeline import Pipeline

from recause.experiments.scoring import score_users
from recause.pipelines.evaluate.nodes import (
    export_best,
    export_demo,
    export_explainer,
    export_timed,
    gather_seeds,
    rank_models,
)
from recause.pipelines.parameters import DEMO, Parameters
from recause.pipelines.recrec.pipeline import two_stage_data
from recause.pipelines.recrec.two_stage_nodes import score_two_stage
from recause.pipelines.wiring import step
from recause.training.fit import AUTO


def create_pipeline(parameters: Parameters) -> Pipeline:
    entry, nodes = parameters.entry, []
    truth = [entry("truth")] if parameters.is_generated else []
    for name in parameters.models:
        scored = [entry(name, seed, "metrics") for seed in range(parameters.seeds)]
        for seed, output in enumerate(scored):
            label = f"preference.{name}.score_seed_{seed}"
            if name == AUTO.name:
                inputs = [entry(name, seed, "signals"), entry(name, seed, "rankers"), "params:cutoffs"]
                nodes.append(step(label, score_two_stage, [*inputs, *two_stage_data(parameters)], output, seed=seed))
            else:
                inputs = [entry(name, seed, "fit"), entry("log"), entry("held_out"), "params:cutoffs", *truth]
                nodes.append(step(label, score_users, inputs, output))
        nodes.append(step(f"preference.{name}.gather_seeds", gather_seeds, scored, entry(name, "metrics")))
    inputs = ["params:search.metric", *(entry(name, "metrics") for name in parameters.models)]
    tables = [entry("leaderboard"), entry("comparisons"), entry("leaderboard_plot")]
    nodes.append(step("preference.rank_models", rank_models, inputs, tables, dataset=parameters.dataset))

    fitted = [entry(name, 0, "rankers") if name == AUTO.name else entry(name, "choices") for name in parameters.models]
    ranked, best = [entry("leaderboard"), *fitted], entry("recommender")
    if parameters.is_user_log:
        inputs = [entry("log"), entry("origin"), *ranked]
        nodes.append(step("preference.export_best", export_best, inputs, best))
        nodes.append(step("preference.export_explainer", export_explainer, [best, *inputs], entry("explainer")))
    elif parameters.is_timed:
        nodes.append(step("preference.export_best", export_timed, [entry("log"), *ranked], best))
    elif parameters.dataset == DEMO:
        nodes.append(step("preference.export_best", export_demo, [entry("log"), entry("random_rows"), *ranked], best))
    return Pipeline(nodes)
