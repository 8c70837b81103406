"""Our PPO beside Stable-Baselines3's on the demo world: time to the peer's best reward, and steps per second.

Both train in the same batched simulator, on expected rewards. The score is the true `no_repeat` reward, and scoring
is not timed. The peer trains on that mode alone, takes the best moment of the best of its grid, and has repeats and
exits masked for it. It chooses among all items, or among our candidates with our belief in view.

Our default head starts from `avoid-adaptive`, so it is also timed from zero weights, as is CIRS's softmax head,
which does not see the exit rule.
"""

from functools import partial
from time import perf_counter

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.vec_env import VecEnv, VecNormalize
from torch.nn.functional import one_hot

from recause.data.world import WorldConfig, generate_world
from recause.planning.belief import Belief, SimulatorConfig, session_priors
from recause.planning.environment import EnvironmentConfig
from recause.planning.overexposure import measure_repetition, satisfaction
from recause.planning.policies import policies
from recause.planning.ppo import PPOConfig, Trainer
from recause.planning.rules import make_rules, true_environment
from recause.planning.simulator import make_agents
from recause.planning.users.fitting import fit_user_model
from recause.planning.users.model import UserModelConfig

PEER_SECONDS, SCORES = 30, 6
LINEAR = {"policy_kwargs": {"net_arch": {"pi": [], "vf": [64]}}}
PEER_GRID = [
    {"learning_rate": 0.01, "n_epochs": 2, "gamma": 0.5},
    {"learning_rate": 0.01, "n_epochs": 2, "gamma": 0.5, **LINEAR},
    {"learning_rate": 0.003, "n_epochs": 4, "gamma": 0.5, **LINEAR},
]
SOFTMAX = PPOConfig(rounds=72, passes=2, learning_rate=0.01, discount=0.8, trace_decay=0.3, network={"head": "softmax"})


class View:
    """What the peer sees of a batch of sessions. An observation starts with the mask of its actions."""

    def __init__(self, prior, sessions):
        self.sessions, self.belief = sessions, Belief(prior, sessions)
        self._n_users, self._all_items = len(prior.interest), prior.candidates.shape[1] == len(prior.rules.tags)
        self._places = self.belief.candidates.argsort(1)

    def observe(self):
        sessions, belief = self.sessions, self.belief
        belief.catch_up()
        shortlist = sessions.rules.all_items if self._all_items else belief.shortlist
        masked = shortlist.pick(sessions.masked)
        barred = masked | sessions.would_exit(shortlist)
        barred = barred.where(~barred.all(1, keepdim=True), masked)
        if self._all_items:
            tags = sessions.rules.tags[sessions.items[:, max(0, sessions.step - 4) : sessions.step]].sum(1)
            known = [one_hot(sessions.users, self._n_users), tags, sessions.rewards[:, sessions.step - 1]]
        else:
            reward = belief.reward
            known = [4 * (reward - reward.masked_fill(barred, 0).amax(1, keepdim=True)).masked_fill(barred, -1) + 4]
        progress = torch.full((len(barred),), sessions.step / sessions.horizon)
        return torch.column_stack([barred, *known, progress]).numpy()

    def choice(self, actions):
        """The places of the actions among the candidates: [sessions, 1]."""
        actions = torch.as_tensor(actions)[:, None]
        return self._places.gather(1, actions) if self._all_items else actions


class Simulator(VecEnv):
    """The sessions of `ItemAgent.roll_out`. One whose user has left earns nothing until all end."""

    render_mode = None

    def __init__(self, world, prior, count=64):
        self._world, self._prior, self._count = world, prior, count
        self._generator = torch.Generator().manual_seed(0)
        observations = spaces.Box(-np.inf, np.inf, self.reset().shape[1:])
        super().__init__(count, observations, spaces.Discrete(prior.candidates.shape[1]))

    def reset(self):
        users = torch.randint(len(self._prior.interest), (self._count,), generator=self._generator)
        self._view = View(self._prior, self._world.start(users, "no_repeat"))
        self._imagined = self._view.belief.imagine(self._generator)
        return self._view.observe()

    def step_async(self, actions):
        self._actions = actions

    def step_wait(self):
        sessions, belief, choice = self._view.sessions, self._view.belief, self._view.choice(self._actions)
        item, felt, overexposure, expected = (
            table.gather(1, choice)[:, 0]
            for table in (belief.candidates, self._imagined, belief.overexposure, belief.reward)
        )
        rewards = (expected * ~sessions.left).numpy()
        sessions.record(item, satisfaction(felt, overexposure))
        observations = self.reset() if sessions.over else self._view.observe()
        return observations, rewards, np.full(self._count, sessions.over), [{} for _ in rewards]

    def get_attr(self, name, indices=None):
        return [getattr(self, name)] * self._count

    close = env_is_wrapped = env_method = set_attr = None  # PPO calls none of these


class MaskedPolicy(ActorCriticPolicy):
    def forward(self, observations, deterministic=False):
        self._barred = observations[:, : self.action_space.n]
        return super().forward(observations, deterministic)

    def evaluate_actions(self, observations, actions):
        self._barred = observations[:, : self.action_space.n]
        return super().evaluate_actions(observations, actions)

    def _get_action_dist_from_latent(self, latent):
        return self.action_dist.proba_distribution(self.action_net(latent) - 1e8 * self._barred)


def score(world, start):
    return world.play(start, torch.arange(len(world.interest)), "no_repeat").rewards.sum(1).mean().item()


@torch.no_grad()
def follow_peer(peer, prior, sessions):
    view = View(prior, sessions)

    def act():
        actions, _, _ = peer.policy(torch.as_tensor(view.observe()), deterministic=True)
        return view.belief.candidates.gather(1, view.choice(actions))[:, 0]

    return act


def train_peer(world, prior, settings, seconds=PEER_SECONDS):
    """Its best reward, the seconds that it took, and its steps per second."""
    simulator = VecNormalize(Simulator(world, prior), norm_obs=False, gamma=settings["gamma"])
    peer = PPO(MaskedPolicy, simulator, **{"n_steps": 30, "batch_size": 480, "seed": 0, "device": "cpu"} | settings)
    peer.set_logger(Logger(None, []))  # or each call to `learn` makes a folder for its logs
    spent, curve = 0, []
    for moment in np.linspace(0, seconds, SCORES + 1)[1:]:
        while spent < moment:
            started = perf_counter()
            peer.learn(1, reset_num_timesteps=False)
            spent += perf_counter() - started
        curve.append((score(world, partial(follow_peer, peer, prior)), spent))
    return *max(curve), peer.num_timesteps / spent


def train_ours(world, model, config, from_zero=False):
    """The reward against the seconds so far, setting up included, and the steps per second."""
    started = perf_counter()
    [agent] = make_agents(world.rules, model, SimulatorConfig(), config.network)
    if from_zero:
        agent.network.first_weights.zero_()
    trainer, spent, curve = Trainer(agent, config, seed=0), perf_counter() - started, []
    while not trainer.finished:
        started = perf_counter()
        trainer.train_round()
        spent += perf_counter() - started
        if len(trainer.curve) % max(1, config.rounds // 24) == 0:
            curve.append((score(world, policies["cirs"].knowing(agent, torch.Generator().manual_seed(0))), spent))
    return curve, trainer.curve[-1]["steps"] / spent


def setting():
    log, _, truth = generate_world(WorldConfig(seed=107))
    model = fit_user_model(log, UserModelConfig(), measure_repetition(log, 1800), kind="causal", seed=0)
    world = true_environment(make_rules(EnvironmentConfig(), log, truth, "demo"), truth)
    counts = {"all items": len(log.items), "our candidates": None}
    return (
        world,
        model,
        {name: session_priors(world.rules, model, SimulatorConfig(), count)[0] for name, count in counts.items()},
    )


def main():
    world, model, choices = setting()
    peers = {}
    for name, prior in choices.items():
        reward, seconds, speed = peers[name] = max(train_peer(world, prior, settings) for settings in PEER_GRID)
        print(f"Stable-Baselines3 on {name}: {reward:.1f} after {seconds:.0f} s, {speed:,.0f} steps/s", flush=True)
    ours = {"default": (PPOConfig(),), "from zero weights": (PPOConfig(), True), "softmax head": (SOFTMAX,)}
    for title, arguments in ours.items():
        curve, speed = train_ours(world, model, *arguments)
        print(f"Ours, {title}: {curve[-1][0]:.1f} after {curve[-1][1]:.1f} s, {speed:,.0f} steps/s (target 50,000)")
        for name, (target, seconds, _) in peers.items():
            reached = next((spent for reward, spent in curve if reward >= target), None)
            result = f"in {reached:.2f} s, {seconds / reached:.0f}x faster" if reached else "never"
            print(f"  reaches the peer's best on {name} {result} (target 20x)", flush=True)
