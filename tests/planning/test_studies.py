import numpy as np

from recause.planning.studies import analyse_fatigue, analyse_satisfaction


def test_satisfaction_finds_planted_boredom_and_none_where_there_is_none(world):
    rows = world.log.rows
    relative = rows.reward / world.truth.reward[rows.user, rows.item]
    bored, shuffled = (
        analyse_satisfaction(world.log.with_rows(rows.assign(reward=reward))).set_index(["factor", "level"])
        for reward in (relative, np.random.default_rng(0).permutation(relative))
    )
    assert bored.ci_low["similar_items", "0"] > 0 > bored.ci_high["similar_items", "5+"]
    assert bored.ci_high["time_since_similar", "30 s"] < bored.ci_low["time_since_similar", "10 min"]
    assert ((shuffled.ci_low < 0) & (shuffled.ci_high > 0)).mean() > 0.75


def test_a_log_without_times_gives_empty_tables(world, user_models):
    assert analyse_satisfaction(world.log.with_rows(world.log.rows.assign(time=np.nan))).empty
    assert analyse_fatigue(world.log, [user_models["plain"]]).empty


def test_fatigue_groups_run_from_the_least_active(world, user_models):
    model = user_models["causal"]
    activity = model.fatigue.sensitivity.new_tensor(np.bincount(world.log.rows.user))
    planted = model.model_copy(update={"fatigue": model.fatigue.model_copy(update={"sensitivity": activity})})
    assert analyse_fatigue(world.log, [planted]).query("measure == 'sensitivity'")["mean"].is_monotonic_increasing
