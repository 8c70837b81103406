"""PPO's training speed on the demo world: simulated steps over the whole time, updates included."""

from time import perf_counter

from recause.planning.planner import make_agents

from recause.data.world import WorldConfig, generate_world
from recause.planning.environment import EnvironmentConfig
from recause.planning.outlook import SimulatorConfig
from recause.planning.overexposure import measure_repetition
from recause.planning.ppo import PPOConfig, train
from recause.planning.rules import make_rules
from recause.planning.users.fitting import fit_user_model
from recause.planning.users.model import UserModelConfig


def main():
    log, _, truth = generate_world(WorldConfig())
    model = fit_user_model(log, UserModelConfig(), measure_repetition(log, 1800), kind="causal", seed=0)
    rules, config = make_rules(EnvironmentConfig(), log, truth, "demo"), PPOConfig(rounds=60)
    started = perf_counter()
    [agent] = make_agents(rules, model, SimulatorConfig(), config.network)
    steps = train(agent, config, seed=0)[0]["steps"].iloc[-1]
    print(f"PPO: {steps / (perf_counter() - started):,.0f} steps/s over {steps:,} steps. Target: 20,000")
