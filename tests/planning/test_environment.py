import math

import pytest
import torch

from recause.errors import RecauseError
from recause.planning.exit_rules import ExitConfig, make_exit_rule
from recause.planning.policies import policies
from recause.planning.tags import Shortlist, Tags


def random_sessions(environment, mode):
    start = policies["random"].knowing(None, torch.Generator().manual_seed(0))
    return environment.play(start, torch.arange(40), mode)


def test_batched_sessions_match_a_plain_loop(world, environment):
    sessions, boredom = random_sessions(environment, "free"), world.truth.boredom
    tags = [set(item_tags) for item_tags in world.log.items.tags]
    for user, items in enumerate(sessions.items.tolist()):
        rewards, left = [], False
        for step, item in enumerate(items):
            overlaps = [len(tags[item] & tags[other]) / len(tags[item] | tags[other]) for other in items[:step]]
            repetition = sum(
                math.exp(-(step - then) * 30 / (120 * overlap)) for then, overlap in enumerate(overlaps) if overlap
            )
            overexposure = boredom.sensitivity[user] * boredom.unendurableness[item] * repetition
            rewards.append(world.truth.reward[user, item] / (1 + overexposure))
            if left := any(sum(tag in tags[other] for other in items[:step][-3:]) > 1 for tag in tags[item]):
                break
        assert (sessions.length[user], sessions.left[user]) == (len(rewards), left)
        assert sessions.rewards[user].tolist() == pytest.approx(rewards + [0] * (30 - len(rewards)), rel=1e-4)
    assert 0 < sessions.left.sum() < 40


def test_fixed_length_ignores_exits_and_never_repeats(environment):
    sessions = random_sessions(environment, "fixed_length")
    assert sessions.length.tolist() == [10] * 40
    assert sessions.shown.sum(1).tolist() == [10] * 40


def test_a_forbidden_repeat_is_an_error(environment):
    with pytest.raises(RecauseError, match="masked item"):
        environment.play(lambda sessions: lambda: torch.zeros(2, dtype=torch.long), torch.arange(2), "no_repeat")


@pytest.mark.parametrize("published", [False, True])
@pytest.mark.parametrize("step", range(10))
def test_the_distance_rules_window(step, published):
    rule = make_exit_rule(ExitConfig(by="distance", window=7, tolerance=0), None, 10 * torch.eye(12), published)
    history = list(range(step))
    window = history[step - 7 : step] if published else history[-7:]  # the published slice wraps around
    assert rule.crowded(torch.arange(step)[None])[0].nonzero().flatten().tolist() == window


@pytest.mark.parametrize("width", [0, 1, 9])
def test_similarity_is_the_overlap_of_tags_and_an_untagged_item_is_like_itself(width):
    generator = torch.Generator().manual_seed(0)
    matrix = torch.rand(12, width, generator=generator) < 0.2
    sets, listed = (
        [set(row.nonzero()[:, 0].tolist()) for row in matrix],
        torch.randint(12, (12, 20), generator=generator),
    )
    expected = [
        [1.0 if a == b else len(sets[a] & sets[b]) / max(1, len(sets[a] | sets[b])) for b in others]
        for a, others in enumerate(listed.tolist())
    ]
    torch.testing.assert_close(Shortlist(Tags(matrix), listed).similarity(torch.arange(12)), torch.tensor(expected))
