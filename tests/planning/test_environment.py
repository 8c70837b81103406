import math

import pytest
import torch

from recause.errors import RecauseError
from recause.planning.exit_rules import ExitConfig, make_exit_rule
from recause.planning.policies import policies


def random_sessions(environment, mode):
    return environment.play(policies["random"].start(None, torch.Generator().manual_seed(0)), torch.arange(40), mode)


def test_batched_sessions_match_a_plain_loop(world, environment):
    sessions, boredom = random_sessions(environment, "free"), world.truth.boredom
    tags = [set(own) for own in world.log.items.tags]
    for user, items in enumerate(sessions.items.tolist()):
        rewards, left = [], False
        for step, item in enumerate(items):
            overlaps = [len(tags[item] & tags[other]) / len(tags[item] | tags[other]) for other in items[:step]]
            repetition = sum(math.exp(-(step - then) * 30 / (120 * own)) for then, own in enumerate(overlaps) if own)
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
        environment.play(lambda sessions: torch.zeros(2, dtype=torch.long), torch.arange(2), "no_repeat")


@pytest.mark.parametrize("published", [False, True])
@pytest.mark.parametrize("step", range(10))
def test_the_distance_rules_window(step, published):
    rule = make_exit_rule(ExitConfig(by="distance", window=7, tolerance=0), None, 10 * torch.eye(12), published)
    history = list(range(step))
    window = history[step - 7 : step] if published else history[-7:]  # the published slice wraps around
    assert rule.ends(torch.arange(step)[None])[0].nonzero().flatten().tolist() == window
