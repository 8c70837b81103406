"""PPO's training speed on the demo world: simulated steps over the whole time, updates included."""

from time import perf_counter

from recause.data.world import WorldConfig, generate_world
from recause.planning.environment import Environment, EnvironmentConfig, make_rules
from recause.planning.ppo import PPOConfig, train_planner
from recause.planning.user_model import UserModelConfig, fit_user_model


def main():
    world = generate_world(WorldConfig())
    model = fit_user_model(world.log, UserModelConfig(), causal=True, seed=0)
    simulator = Environment(make_rules(EnvironmentConfig(), world.log, world.truth), model.interest, model.fatigue)
    started = perf_counter()
    steps = train_planner(simulator, PPOConfig(rounds=60), seed=0).curve["steps"].iloc[-1]
    print(f"PPO: {steps / (perf_counter() - started):,.0f} steps/s over {steps:,} steps. Target: 20,000")
