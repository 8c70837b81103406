import numpy as np
import pandas as pd
import pytest

from recause.data.splits import hold_out
from recause.errors import RecauseError


def pairs(rows):
    return set(zip(rows.user, rows.item, strict=True))


def test_only_holdout_drops_logged_pairs(world, held_out):
    logged = pairs(world.log.rows)
    assert not pairs(held_out.rows["holdout"]) & logged
    assert pairs(held_out.rows["paper"]) & logged


def test_every_scored_user_has_a_positive_and_folds_are_even(held_out):
    assert all(rows.groupby("user").click.any().all() for rows in held_out.rows.values())
    assert np.bincount(held_out.fold).tolist() == [120] * 5


def test_a_repeated_pair_is_one_row_and_a_click_wins(world, held_out):
    rows = world.random_rows.rows
    doubled = world.log.with_rows(pd.concat([rows.assign(click=False), rows]))
    assert hold_out(world.log, doubled, ["paper"]).rows["paper"].equals(held_out.rows["paper"])


def test_too_few_positives_are_refused(world):
    with pytest.raises(RecauseError, match="0 users have a clicked random row"):
        hold_out(world.log, world.log.with_rows(world.random_rows.rows.assign(click=False)), ["paper"])
