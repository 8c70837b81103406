"""`mlflow models serve` on loopback beside the same call in process: median milliseconds, for one user and for many."""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from timeit import repeat

import recause
from recause.data.world import WorldConfig, generate_world
from recause.pipelines.planning import nodes
from recause.planning.belief import SimulatorConfig
from recause.planning.domain import ITEMS
from recause.planning.environment import EnvironmentConfig
from recause.planning.overexposure import measure_repetition
from recause.planning.policies import policies
from recause.planning.ppo import PPOConfig
from recause.planning.users.fitting import fit_user_model
from recause.planning.users.model import UserModelConfig
from recause.serving.mlflow_model import write_mlflow_model
from tests.servers import serve

USERS = 1000
STEPS = 10


def milliseconds(call, count=3):
    return 1000 * median(repeat(call, number=1, repeat=count))


def compare(title, model, rows, in_process):
    """`in_process` takes some of `rows`."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "model")
        print(f"{title}: written in {milliseconds(lambda: write_mlflow_model(model, folder), 1):.0f} ms")
        with serve(folder) as server:
            server.wait()
            for some, count in ((rows[:1], 51), (rows, 5)):
                direct = milliseconds(lambda some=some: in_process(some), count)
                served = milliseconds(lambda some=some: server.ask(some), count)
                print(f"  {len(some):,} of them: {direct:.1f} ms in process, {served:.1f} ms over HTTP", flush=True)


def main():
    log, _, truth = generate_world(WorldConfig(seed=109, users=2000, items=5000))
    users, items = log.users.id.to_numpy(), log.items.id.to_numpy()
    clicks = log.rows[log.rows.click].assign(user=lambda rows: users[rows.user], item=lambda rows: items[rows.item])
    recommender = recause.fit(clicks[["user", "item"]], dimension=32, regularization=0.2)
    rows = [{"user": user} for user in recommender.users.id[:USERS]]
    compare("Top 10s", recommender, rows, lambda some: recommender.recommend([row["user"] for row in some]))

    model = fit_user_model(log, UserModelConfig(epochs=3), measure_repetition(log, 1800), kind="causal", seed=0)
    rules = ITEMS.make_spec(EnvironmentConfig(), log, truth, "demo")
    planners = nodes.train(rules, model, SimulatorConfig(), PPOConfig(rounds=2), domain=ITEMS, seed=0)
    planner = nodes.export_planner(log, rules, truth, model, planners, policy=policies["cirs"])
    rows = [{"user": user, "items": list(items[:STEPS]), "rewards": [1.0] * STEPS} for user in users[:USERS]]
    compare(
        f"Next items after {STEPS} steps",
        planner,
        rows,
        lambda some: planner.next_items(*zip(*(row.values() for row in some), strict=True)),
    )
