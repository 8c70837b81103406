"""ReCRec: choose settings for each fold of users, then fit them with each seed."""

from kedro.pipeline import Pipeline

from recause.pipelines.parameters import Parameters
from recause.pipelines.recrec.nodes import list_settings, search, train, try_some
from recause.pipelines.wiring import step


def is_recrec(model: str) -> bool:
    return model.startswith("recrec") and model != "recrec-no-exposure"


def create_pipeline(parameters: Parameters) -> Pipeline:
    return fit_models("recrec", [name for name in parameters.models if is_recrec(name)], parameters)


def fit_models(group: str, names: list[str], parameters: Parameters) -> Pipeline:
    entry, parts = parameters.entry, parameters.execution.search_parts
    data = [entry("log"), entry("held_out")]
    nodes = []
    for name in names:
        choices, settings = entry(name, "choices"), [*data, f"params:settings.{name}", "params:search"]
        tried: list[str] = []
        for number in (1, 2) if parts > 1 else ():
            inputs = [*settings, *tried]
            for part in range(parts):
                label = f"round_{number}_part_{part}"
                tried.append(entry(name, f"{label}_trials"))
                nodes.append(
                    step(f"preference.{name}.{label}", try_some, inputs, tried[-1], model=name, part=part, parts=parts)
                )
        nodes.append(
            step(f"preference.{name}.search", search, [*settings, entry("tuned"), *tried], choices, model=name)
        )
        nodes += [
            step(
                f"preference.{name}.train_seed_{seed}",
                train,
                [*data, choices],
                entry(name, seed, "fit"),
                seed=seed,
            )
            for seed in range(parameters.seeds)
        ]
    if names:
        searches = [entry(name, "choices") for name in names]
        nodes.append(step(f"preference.list_{group}_settings", list_settings, searches, entry(f"{group}_settings")))
    return Pipeline(nodes)
