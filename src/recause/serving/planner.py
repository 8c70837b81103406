"""A trained planner that takes and returns the user's own ids."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from recause import devices
from recause.data.columns import ID, ITEM, USER
from recause.data.log import Log
from recause.devices import seeded
from recause.errors import RecauseError
from recause.models.core.pairs import Lists
from recause.planning.belief import SessionPrior, Variant
from recause.planning.environment import EnvironmentSpec, Sessions
from recause.planning.network import ActorCritic, PolicyStepper
from recause.planning.ppo import NetworkConfig
from recause.planning.rules import logged_pairs
from recause.planning.simulator import ItemAgent
from recause.planning.users.model import UserModel
from recause.serving.saving import Saved, on_its_device

_SESSIONS_PER_BATCH = 256


class Planner(Saved):
    """Chooses a session's items one by one, and learns about the user from each reward."""

    log_users: Tensor  # each user's index in the log, which `user_model` and `logged` go by
    logged: Lists | None  # never to be played
    rules: EnvironmentSpec
    user_model: UserModel
    variant: Variant
    candidates: int
    network: NetworkConfig
    scales: tuple[float, float]  # of reward and of interest
    weights: dict[str, Tensor]

    @classmethod
    def of(cls, log: Log, model: UserModel, agent: ItemAgent) -> Self:
        """Build a planner from `agent`, which was trained on `model`, which was fitted on `log`."""
        rules, network, users = agent.prior.rules, agent.network, log.playable(USER)
        masks = rules.blocked is not None
        return cls(
            users=log.users[[ID]].iloc[users].reset_index(drop=True),
            items=log.items[[ID]].iloc[log.playable(ITEM)].reset_index(drop=True),
            log_users=torch.as_tensor(users),
            logged=logged_pairs(log, rules.config.horizon, only_clicks=rules.simulated) if masks else None,
            rules=rules.model_copy(update={"blocked": None}),
            user_model=model.about(torch.as_tensor(users[:1])),  # a table of all users is not needed
            variant=agent.variant,
            candidates=agent.prior.candidates.shape[1],
            network=network.config,
            scales=(network.reward_scale, network.interest_scale),
            weights={name: tensor.clone() for name, tensor in network.state_dict().items()},
        )

    def __repr__(self) -> str:
        return f"<Planner: {len(self.users):,} users, {len(self.items):,} items, sessions of up to {self.horizon}>"

    __str__ = __repr__

    @property
    def horizon(self) -> int:
        """The most items in a session."""
        return self.rules.config.horizon

    @property
    def rewards(self) -> tuple[float, float]:
        """The log's lowest and highest reward."""
        assert self.user_model.uncertainty is not None
        return self.user_model.uncertainty.lowest, self.user_model.uncertainty.highest

    def start(self, user: Hashable, *, repeats: bool = False) -> Session:
        """Start a session for `user`. With `repeats`, an item may be played more than once."""
        self._known(USER, [user])
        return Session(self, user, repeats)

    @on_its_device
    def next_items(
        self,
        users: Sequence[Hashable],
        items: Sequence[Sequence[Hashable]],
        rewards: Sequence[Sequence[float]],
        *,
        repeats: bool = False,
    ) -> list[Any]:
        """Return each session's next item, given its user and its items and rewards so far. Nothing is remembered."""
        if not len(users) == len(items) == len(rewards):
            raise RecauseError("Give one list of items and one list of rewards for each user.")
        for played, earned in zip(items, rewards, strict=True):
            self._check_session(played, earned)
        user = self._known(USER, list(users))
        history = self._known(ITEM, [item for played in items for item in played]).split(
            [len(played) for played in items]
        )
        feedback = [torch.tensor(list(map(float, earned))) for earned in rewards]
        batches = (slice(start, start + _SESSIONS_PER_BATCH) for start in range(0, len(user), _SESSIONS_PER_BATCH))
        chosen = [
            item for batch in batches for item in self._replay(user[batch], history[batch], feedback[batch], repeats)
        ]
        return self._ids[ITEM].take(chosen).tolist()

    def check_reward(self, reward: float) -> None:
        """Refuse a reward that is not a number, or is outside the log's range by more than that range's width."""
        low, high = self.rewards
        if not isinstance(reward, Real | np.bool_) or not 2 * low - high <= reward <= 2 * high - low:
            raise RecauseError(
                f"A reward must be a number like the log's, from {low:.3g} to {high:.3g}, not {reward!r}."
            )

    def _check_session(self, items: Sequence[Hashable], rewards: Sequence[float]) -> None:
        if not (pd.api.types.is_list_like(items) and pd.api.types.is_list_like(rewards)):
            raise RecauseError(f"A session's items and rewards must be lists, not {items!r} and {rewards!r}.")
        if len(items) != len(rewards):
            raise RecauseError(f"Each item needs one reward, but a session has {len(items)} and {len(rewards)}.")
        if len(items) >= self.horizon:
            raise RecauseError(f"The session is over: it has had its {self.horizon} items. Start a new one.")
        for reward in rewards:
            self.check_reward(reward)

    def _replay(self, user: Tensor, items: Sequence[Tensor], rewards: Sequence[Tensor], repeats: bool) -> list[int]:
        """Replay each session and choose its next item. The exit rule is not applied, as the user is still here."""
        lengths = torch.tensor([len(played) for played in items])
        history, feedback = (pad_sequence(list(sequences), batch_first=True) for sequences in (items, rewards))
        prior = self._prior(self.log_users[user], items)
        sessions = Sessions(prior.rules, torch.arange(len(user)), torch.full((len(user),), not repeats), self.horizon)
        stepper, generator = PolicyStepper(self._network, prior, sessions), devices.generator(0)
        chosen = stepper.choose(generator)
        for step in range(history.shape[1]):
            going = step < lengths
            sessions.record(history[:, step].where(going, chosen), feedback[:, step], may_leave=False)
            chosen = stepper.choose(generator).where(going, chosen)
        return chosen.tolist()

    def _prior(self, users: Tensor, played: Sequence[Tensor]) -> SessionPrior:
        """Build the prior for these users.

        An item that was played but is no candidate takes the place of the worst, so that its reward teaches too.
        """
        model = self.user_model.about(users)
        blocked = self.logged.mask(users) if self.logged else None
        prior = SessionPrior.of(self.rules.with_blocked(blocked), model, self.variant, self.candidates)
        for candidates, items in zip(prior.candidates, played, strict=True):
            if len(others := items[~torch.isin(items, candidates)].unique()):
                candidates[(~torch.isin(candidates, items)).nonzero()[-len(others) :, 0]] = others
        return replace(prior, interest=model.interest.gather(1, prior.candidates))

    @cached_property
    def _network(self) -> ActorCritic:
        with seeded(0):
            network = ActorCritic(self.rules, self.network, *self.scales)
        network.load_state_dict(self.weights)
        return network


class Session:
    """One user's session: ask for `next_item`, show it, `report` its reward, and again until it is `over`."""

    def __init__(self, planner: Planner, user: Hashable, repeats: bool) -> None:
        self._planner, self.user, self.repeats = planner, user, repeats
        self.items: list[Hashable] = []  # those whose rewards have been reported
        self.rewards: list[float] = []
        self._waiting: Hashable | None = None

    @property
    def over(self) -> bool:
        """Whether the session has had its most items."""
        return len(self.items) == self._planner.horizon

    def next_item(self) -> Any:
        """Return the item to show next. It stays the same until its reward is reported."""
        if self._waiting is None:
            [self._waiting] = self._planner.next_items([self.user], [self.items], [self.rewards], repeats=self.repeats)
        return self._waiting

    def report(self, reward: float) -> None:
        """Record the reward of the item that `next_item` returned."""
        if self._waiting is None:
            advice = "The session is over." if self.over else "Ask for next_item() first."
            raise RecauseError(f"No item is waiting for a reward. {advice}")
        self._planner.check_reward(reward)
        self.items.append(self._waiting)
        self.rewards.append(float(reward))
        self._waiting = None
