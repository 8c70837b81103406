"""The nodes for VirtualTaobao's continuous actions."""

from collections.abc import Iterable
from typing import Any

from recause.data.sources.taobao import ActionLog, Networks
from recause.planning.environment import EnvironmentConfig
from recause.planning.play import Played
from recause.planning.policies.core import Policy
from recause.planning.taobao.environment import ActionRules, Taobao
from recause.planning.taobao.planner import make_agents
from recause.planning.taobao.policies import play_free
from recause.planning.taobao.users import ActionModel
from recause.planning.training import Planners


def make_rules(config: EnvironmentConfig, log: ActionLog, truth: Networks, *, dataset: str) -> ActionRules:
    return ActionRules(name=dataset if log.is_published else f"{dataset}-uniform-log", config=config)


def play(
    rules: ActionRules,
    truth: Networks,
    model: ActionModel | None = None,
    plan: Planners | None = None,
    *,
    policy: Policy,
    seed: int,
    **_: Any,
) -> Played:
    world = Taobao(truth, rules.config)
    contenders: Iterable[tuple[str, Any]] = [("", model)]
    if model and plan:
        contenders = plan.restore(make_agents(rules, model, plan.simulator, plan.config.network))
    return play_free(policy, contenders, world, rules.name, seed)
