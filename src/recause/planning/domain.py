"""What differs between planning over a catalogue of items and planning continuous actions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from recause.planning import play, rules, simulator
from recause.planning.belief import SimulatorConfig, session_priors
from recause.planning.environment import Mode
from recause.planning.play import MODES, SessionResults
from recause.planning.policies.core import Policy
from recause.planning.taobao import environment, planner, users
from recause.planning.training import Planners
from recause.planning.users import fitting, recovery
from recause.planning.users.recovery import FitCheck


@dataclass(frozen=True)
class Domain:
    """The steps of planning for one kind of action. A source names its domain, and the pipelines call only this."""

    policy_package: str  # by name, so that a node does not depend on every policy's code
    has_items: bool  # and so tags, timed repetition, pictures of sessions, and a planner to serve
    exit_setting: Literal["window", "distance"]  # of the exit rule: a higher one makes users leave sooner
    fit_user_model: Callable[..., Any]
    check_fit: Callable[..., FitCheck]
    make_spec: Callable[..., Any]
    make_environment: Callable[[Any, Any], Any]
    make_agents: Callable[..., Sequence[Any]]
    play_all: Callable[[Policy, Iterable[tuple[str, Any]], Any, int, Sequence[Mode]], SessionResults]

    def play(
        self, spec: Any, truth: Any, model: Any, plan: Any, policy: Policy, seed: int, modes: Sequence[Mode] = MODES
    ) -> SessionResults:
        """Play a policy for every user in the true environment.

        Args:
            plan: The trained planners, or the simulator's settings for a policy that takes a prior, or else None.
        """
        world = self.make_environment(spec, truth)
        contenders: Iterable[tuple[str, Any]] = [("", world if policy.takes == "truth" else model)]
        if isinstance(plan, Planners):
            contenders = plan.restore(self.make_agents(spec, model, plan.simulator, plan.config.network))
        elif plan:
            priors = session_priors(spec, model, SimulatorConfig.model_validate(plan))
            contenders = [(str(prior.variant), prior) for prior in priors]
        return self.play_all(policy, contenders, world, seed, modes)


ITEMS = Domain(
    policy_package="recause.planning.policies",
    has_items=True,
    exit_setting="window",
    fit_user_model=fitting.fit_user_model,
    check_fit=recovery.check_fit,
    make_spec=rules.make_rules,
    make_environment=rules.true_environment,
    make_agents=simulator.make_agents,
    play_all=play.play_all,
)

ACTIONS = Domain(
    policy_package="recause.planning.taobao",
    has_items=False,
    exit_setting="distance",
    fit_user_model=users.fit_action_model,
    check_fit=users.check_action_model,
    make_spec=environment.make_spec,
    make_environment=environment.make_environment,
    make_agents=planner.make_agents,
    play_all=environment.play_all,
)

DOMAINS = {"items": ITEMS, "actions": ACTIONS}
