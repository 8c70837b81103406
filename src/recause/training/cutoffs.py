"""Where a log is cut to teach the ranker. Signals see only the rows before a cut, and the targets lie after it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from recause.signals.core.events import HORIZON_SHARE, Events

PROTOCOLS = {"time": "future", "order": "last", "none": "random"}

_MOST_EXAMPLES = 3000  # from each cut
_FRESH_SHARE = 0.25
_MOST_VISITS = 6
_LARGE = 1_000_000  # rows, past which two cuts are enough


class Cut(NamedTuple):
    """`histories` and `targets` have a user for each example."""

    past: Events
    histories: Events
    targets: Events
    checks: np.ndarray  # [examples] of bool: those that the check scores
    teaches: np.ndarray  # those that the checked ranker may train on


def cuts(events: Events, rng: np.random.Generator) -> Iterator[Cut]:
    """Cut the log as its future will be: by time, before each user's last rows, or else at random."""
    count = 2 if len(events) > _LARGE else 3
    match events.clock.kind:
        case "time":
            found = _by_time(events, count, rng)
        case "order":
            found = _by_order(events, rng)
        case "none":
            found = _at_random(events.distinct, count, rng)
    return (cut for cut in found if len(cut.past.clicks) and len(cut.checks))


def _by_time(events: Events, count: int, rng: np.random.Generator) -> Iterator[Cut]:
    """Each of the last tenths of the rows is predicted from those before it. The very last is the check's.

    Some examples also have the user's first rows of that tenth in their history, as `history=` gives fresh ones.
    """
    times = events.time[np.isfinite(events.time)]
    edges = np.unique([np.inf, *np.quantile(times, 1 - HORIZON_SHARE * np.arange(1, count + 1), method="lower")])
    edges = np.unique(np.where(edges == times.max(), times[times < times.max()].max(initial=-np.inf), edges))[::-1]
    for end, start in pairwise(edges):
        now = min(start, events.clock.now)
        rows = replace(events[events.time <= end], clock=events.clock.model_copy(update={"now": now}))
        past = rows[rows.time <= start]
        first, middle, last = rows.starts[:-1], rows.starts[:-1] + past.per_user, rows.starts[1:]
        clicks_later = rows.sum_per_user((rows.time > start) & (rows.weight > 0)) > 0
        returning = rng.permutation(np.flatnonzero((middle > first) & clicks_later))[:_MOST_EXAMPLES]
        visits = rng.permutation(np.flatnonzero(rows.opens_moment & (np.arange(len(rows)) > middle[rows.user])))
        visits = rng.permutation(visits[np.unique(rows.user[visits], return_index=True)[1]])
        visits = visits[: int(_FRESH_SHARE * _MOST_EXAMPLES)]
        user, split = np.append(returning, rows.user[visits]), np.append(middle[returning], visits)
        checks = (np.arange(len(user)) < len(returning)) & (end == np.inf)
        yield Cut(
            past,
            rows.spans(first[user], split),
            rows.spans(split, last[user]),
            checks,
            np.full(len(user), end < np.inf),
        )


def _by_order(events: Events, rng: np.random.Generator) -> Iterator[Cut]:
    """Half of the users at a time give their last few visits, each predicted from all of the user's earlier rows.

    The check scores the very last visit of a third of the users, who teach nothing until it is done.
    """
    starts = np.flatnonzero(events.opens_moment)
    ends, user = np.append(starts[1:], len(events)), events.user[starts]
    visits = np.bincount(user, minlength=events.shape[0])
    from_end = visits.cumsum()[user] - 1 - np.arange(len(starts))
    users = rng.permutation(np.flatnonzero(visits > 1))[: 3 * _MOST_EXAMPLES]
    most = np.minimum(np.clip(2 * _MOST_EXAMPLES // max(1, len(users)), 1, _MOST_VISITS), np.maximum(visits // 3, 1))
    checked = np.isin(user, users[::3])
    for half in (users[::2], users[1::2]):
        held = np.isin(user, half) & (from_end < most[user])
        histories, targets = (
            events.spans(events.starts[user[held]], starts[held]),
            events.spans(starts[held], ends[held]),
        )
        yield Cut(
            events[~np.repeat(held, ends - starts)],
            histories,
            targets,
            (checked & (from_end == 0))[held],
            ~checked[held],
        )


def _at_random(events: Events, count: int, rng: np.random.Generator) -> Iterator[Cut]:
    """A random fifth of some users' pairs is predicted from the rest. The check scores a third of those users."""
    users = rng.permutation(np.flatnonzero(events.per_user > 1))[: 2 * _MOST_EXAMPLES]
    checked, fifth = np.isin(np.arange(events.shape[0]), users[::3]), rng.integers(5, size=len(events), dtype=np.int8)
    giving = np.isin(events.user, users)
    for number in range(count if len(users) < _MOST_EXAMPLES else 1):
        held = giving & (fifth == number)
        past, targets = events[~held], events[held]
        user = np.flatnonzero((past.per_user > 0) & (targets.per_user > 0))
        yield Cut(past, past.of_users(user), targets.of_users(user), checked[user] & (number == 0), ~checked[user])
