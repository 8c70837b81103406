import os
from pathlib import Path

import pytest

from recause.data.splits import hold_out
from recause.data.world import WorldConfig, generate_world
from recause.models.core.clicks import Clicks


@pytest.fixture(scope="session")
def world():
    return generate_world(WorldConfig(seed=7, users=600, items=300))


@pytest.fixture(scope="session")
def clicks(world):
    return Clicks.from_log(world.log)


@pytest.fixture(scope="session")
def held_out(world):
    return hold_out(world.log, world.random_rows, ["holdout", "paper"])


@pytest.fixture(scope="session")
def published():
    """Finds a published data set under $RECAUSE_TEST_DATA, or skips the test."""

    def find(name):
        folder = Path(os.environ.get("RECAUSE_TEST_DATA", "no such folder"), name)
        if not folder.is_dir():
            pytest.skip(f"RECAUSE_TEST_DATA has no folder {name}")
        return folder.resolve()

    return find
