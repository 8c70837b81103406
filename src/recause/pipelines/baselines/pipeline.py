"""Fit the baselines and the control, with the same nodes that fit ReCRec."""

from kedro.pipeline import Pipeline

from recause.pipelines.parameters import Parameters
from recause.pipelines.recrec.pipeline import fit_models, is_recrec


def create_pipeline(parameters: Parameters) -> Pipeline:
    return fit_models("baselines", [name for name in parameters.searched_models if not is_recrec(name)], parameters)
