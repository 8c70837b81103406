"""Score every fit on its held-out users, and compare the models."""

from kedro.pipeline import Pipeline

from recause.evaluation.crossfit import score_users
from recause.pipelines.evaluate.nodes import rank_models
from recause.pipelines.parameters import Parameters
from recause.pipelines.wiring import step


def create_pipeline(parameters: Parameters) -> Pipeline:
    entry = parameters.entry
    scoring = [
        step(
            f"evaluate.{name}.score_seed_{seed}",
            score_users,
            [entry(name, seed, "fit"), entry("held_out"), "params:cutoffs"],
            entry(name, seed, "metrics"),
        )
        for name in parameters.models
        for seed in range(parameters.seeds)
    ]
    ranking = step(
        "evaluate.rank_models",
        rank_models,
        ["params:search", *(node.outputs[0] for node in scoring)],
        [entry("leaderboard"), entry("comparisons"), entry("leaderboard_plot")],
        dataset=parameters.dataset,
    )
    return Pipeline([*scoring, ranking])
