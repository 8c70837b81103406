from collections.abc import Sequence
from typing import Any

import pandas as pd

from recause.data.log import Log
from recause.data.truth import Truth
from recause.pipelines.planning import nodes
from recause.planning import studies
from recause.planning.belief import SimulatorConfig
from recause.planning.domain import ITEMS, Domain
from recause.planning.environment import EnvironmentConfig, EnvironmentSpec, Mode
from recause.planning.overexposure import Repetition
from recause.planning.play import SessionResults
from recause.planning.policies.cirs import CIRS
from recause.planning.policies.core import Policy
from recause.planning.ppo import PPOConfig
from recause.planning.results import planning_table
from recause.planning.users.fitting import fit_user_model
from recause.planning.users.model import UserModel, UserModelConfig

_MODES: tuple[Mode, ...] = ("no_repeat", "free")


def analyse_fatigue(log: Log, *fits: UserModel) -> pd.DataFrame:
    return studies.analyse_fatigue(log, fits)


def vary_exit_rule(
    config: EnvironmentConfig,
    levels: list[int],
    log: Any,
    truth: Any,
    simulator: SimulatorConfig,
    ppo: PPOConfig,
    *fits: Any,
    policy: Policy,
    seeds: Sequence[int],
    dataset: str,
    domain: Domain,
) -> pd.DataFrame:
    """Score a policy at each level of the exit rule: its window, or for continuous actions its distance."""
    setting, tables = domain.exit_setting, []
    for level in levels:
        changed = config.model_copy(update={"exit": config.exit.model_copy(update={setting: level})})
        rules, played = domain.make_spec(changed, log, truth, dataset), []
        for seed in seeds:
            model = fits[seed] if fits else None
            plan: Any = simulator if policy.takes == "prior" else None
            if policy.takes == "planner":
                plan = nodes.train(rules, model, simulator, ppo, domain=domain, seed=seed)
            played.append(domain.play(rules, truth, model, plan, policy, seed, _MODES))
        tables.append(planning_table([SessionResults.gathered(played)]).assign(setting=setting, level=level))
    return pd.concat(tables, ignore_index=True)


def vary_decays(
    rules: EnvironmentSpec,
    log: Log,
    truth: Truth,
    repetition: Repetition,
    levels: list[float],
    config: UserModelConfig,
    simulator: SimulatorConfig,
    ppo: PPOConfig,
    *,
    fitted: float,
    seeds: Sequence[int],
) -> pd.DataFrame:
    """Score cirs with the decay `fitted` in the user model, and each of `levels` in the simulator.

    The table is empty for a log without times.
    """
    if not repetition.step_seconds:
        return pd.DataFrame(columns=["mode", "metric"])
    fixed, tables = config.model_copy(update={"decay_steps": fitted}), []
    fits = [fit_user_model(log, fixed, repetition, kind="causal", seed=seed) for seed in seeds]
    for simulated in levels:
        variant, played = simulator.model_copy(update={"decay_steps": [simulated]}), []
        for seed, model in zip(seeds, fits, strict=True):
            planners = nodes.train(rules, model, variant, ppo, domain=ITEMS, seed=seed)
            played.append(ITEMS.play(rules, truth, model, planners, CIRS, seed, _MODES))
        tables.append(
            planning_table([SessionResults.gathered(played)]).assign(fitted_decay=fitted, simulated_decay=simulated)
        )
    return pd.concat(tables, ignore_index=True)
