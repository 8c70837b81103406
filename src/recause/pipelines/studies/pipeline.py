"""The papers' analyses. Each study runs on the models and data that suit it."""

from kedro.pipeline import Pipeline

from recause.pipelines.parameters import Parameters
from recause.pipelines.studies.boredom import boredom_studies
from recause.pipelines.studies.preference import preference_studies


def create_pipeline(parameters: Parameters) -> Pipeline:
    parts = {"evaluate": preference_studies, "user_model": boredom_studies}
    return Pipeline(
        node for needed, studies in parts.items() if needed in parameters.pipelines for node in studies(parameters)
    )
