import pytest

import recause
from recause.errors import RecauseError


@pytest.fixture(scope="module")
def planner(planned, tmp_path_factory):
    folder = tmp_path_factory.mktemp("planner")
    for _ in range(2):
        planned[0].save(folder)
    return recause.load(folder)


def evaluated(played, mode):
    steps = played.steps[played.steps["mode"] == mode]
    return {
        f"u{user}": ([f"i{item}" for item in played.item], list(played.reward))
        for user, played in steps.groupby("user")
    }


@pytest.mark.parametrize("mode", ["no_repeat", "free"])
def test_a_loaded_planner_plays_what_evaluation_played(planner, planned, mode):
    sessions = evaluated(planned[1], mode)
    assert planner.variant.strength == 1
    for user in ("u0", "u599"):
        session = planner.start(user, repeats=mode == "free")
        for item, reward in zip(*sessions[user], strict=True):
            assert session.next_item() == session.next_item() == item
            session.report(reward)
        assert session.over

    cut = [(user, session, number % len(session[0])) for number, (user, session) in enumerate(sessions.items())]
    histories = [(user, items[:step], rewards[:step]) for user, (items, rewards), step in cut]
    expected = [items[step] for _, (items, _), step in cut]
    assert planner.next_items(*zip(*histories, strict=True), repeats=mode == "free") == expected


def test_rewards_steer_it_even_on_items_that_it_did_not_choose(planner, world):
    users, shown = [f"u{user}" for user in range(60)], [f"i{item}" for item in range(8)]
    liked, disliked = (planner.next_items(users, [shown] * 60, [[reward] * 8] * 60) for reward in (2.3, 0.2))
    assert sum(a != b for a, b in zip(liked, disliked, strict=True)) > 10
    assert not set(liked) & set(shown)
    assert liked[7:8] == planner.next_items(["u7"], [shown], [[2.3] * 8])


def test_it_never_plays_a_masked_pair(planner, world):
    users, logged = world.log.users.id.tolist(), set(world.log.pair_keys())
    items = planner.next_items(users, [[]] * 600, [[]] * 600)
    assert not logged & {300 * user + int(item[1:]) for user, item in enumerate(items)}


@pytest.mark.parametrize("reward", [float("nan"), float("inf"), "1", None, [1], 500, 10**400])
def test_a_bad_reward_is_refused_and_the_session_goes_on(planner, reward):
    session = planner.start("u1")
    item = session.next_item()
    with pytest.raises(RecauseError, match="A reward must be a number like the log's"):
        session.report(reward)
    session.report(True)
    assert (session.items, session.rewards) == ([item], [1])


def test_other_mistakes_name_their_cause(planner):
    session = planner.start("u1")
    for call, cause in [
        (lambda: planner.start("nobody"), r"no user \['nobody'\]"),
        (lambda: planner.start(["u1"]), "must be text or a number"),
        (lambda: session.report(1), "next_item"),
        (lambda: planner.next_items(["u1"], [["u1"]], [[1]]), r"no item \['u1'\]"),
        (lambda: planner.next_items(["u1"], [["i1"]], [[]]), "Each item needs one reward"),
        (lambda: planner.next_items(["u1"], ["i1"], [1]), "must be lists"),
        (lambda: planner.next_items(["u1"], [], []), "for each user"),
    ]:
        with pytest.raises(RecauseError, match=cause):
            call()
    while not session.over:
        session.next_item()
        session.report(1)
    for call in (session.next_item, lambda: session.report(1)):
        with pytest.raises(RecauseError, match="session is over"):
            call()
