import numpy as np
import pytest

from recause.data.world import WorldConfig, generate_world


def test_rows_follow_the_true_tables(world):
    rows, truth = world.log.rows, world.truth
    assert len(rows) == pytest.approx(truth.exposure.sum(), rel=0.02)
    assert len(rows) == pytest.approx(50 * 600, rel=0.02)
    for log in (world.log, world.random_rows):
        assert log.rows.click.mean() == pytest.approx(truth.preference[log.rows.user, log.rows.item].mean(), abs=0.01)


def test_only_the_log_is_biased_and_bored(world):
    def exposure(log):
        return world.truth.exposure[log.rows.user, log.rows.item].mean()

    def share_of_reward(log):
        return (log.rows.reward / world.truth.reward[log.rows.user, log.rows.item]).mean()

    assert exposure(world.random_rows) == pytest.approx(world.truth.exposure.mean(), rel=0.05)
    assert exposure(world.log) > 1.5 * world.truth.exposure.mean()
    assert share_of_reward(world.random_rows) == pytest.approx(1, abs=0.01)
    assert share_of_reward(world.log) < 0.9


def test_the_seed_decides_the_world():
    first, again, other = (generate_world(WorldConfig(seed=seed, users=30, items=80)) for seed in (1, 1, 2))
    assert first.log.rows.equals(again.log.rows)
    assert not np.array_equal(first.truth.reward, other.truth.reward)
