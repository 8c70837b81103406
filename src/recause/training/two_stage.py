"""Training the ranker on a log's later rows, checking it against simpler rivals, and keeping whichever wins."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from recause import devices
from recause.data.columns import ITEM, USER
from recause.data.content import Content
from recause.data.log import Log, crawlers
from recause.ranking.candidates import POPULARITY, RELATIVE
from recause.ranking.ranker import BLEND, Examples, Ranker, train_ranker
from recause.ranking.two_stage import Rankers, Signals
from recause.serving.check import COMPARISON, CUTOFF
from recause.signals.core.events import Clock, Events
from recause.signals.core.scores import PerPair
from recause.signals.core.signal import Past
from recause.signals.trend import CHARTS
from recause.training.check import compare
from recause.training.cutoffs import PROTOCOLS, Cut, cuts

_FEWEST_EXAMPLES = 30
_DISCOUNTS = 1 / np.log2(np.arange(CUTOFF) + 2)
# For a log too small to train a ranker on.
_BLEND = {"neighbours.all": 1, "transitions.last": 1, "content.terms_all": 0.5, "content.vectors_all": 0.5}


class _Lesson(NamedTuple):
    """Examples, with what the check needs to know of each."""

    examples: Examples
    clicks: np.ndarray  # [examples, 2]: later clicks on known items that the user had not seen, and on any known item
    checks: np.ndarray
    teaches: np.ndarray


def in_order(log: Log) -> Log:
    """Return the log with its rows sorted by user and time."""
    order = Events.of(log.rows, log.shape, Clock.of(log)).order()
    return log.model_copy(update={"rows": log.rows.take(order).reset_index(drop=True), "signals": None})


def past_of(log: Log, threshold: float | None, seed: int) -> Past:
    """Return all that signals may learn from a log that is `in_order`. Crawlers' rows are left out.

    Args:
        threshold: The lowest rating that is a click, if the log's rewards are ratings.
    """
    rows = log.rows
    if (crawling := crawlers(np.bincount(rows[USER]))).any():
        rows = rows[~crawling[rows[USER]]]
    events = Events.of(rows, log.shape, Clock.of(log.with_rows(rows)), threshold)
    return Past(events, Content.of(log, ITEM), seed)


def fit_rankers(signals: Signals, past: Past) -> Rankers:
    """Train a ranker for these signals, which were fitted on all of `past`, by fitting them again before each cut.

    A first ranker, which never sees the check's examples, meets the rivals there. Where it loses, the rival is kept.
    Where it wins, it is trained again on all the examples.
    """
    lessons = [
        lesson
        for cut in cuts(past.events, np.random.default_rng(past.seed))
        for lesson in _lessons(signals.refit(replace(past, events=cut.past)), cut)
    ]
    with devices.computing_on("cpu"):
        if not lessons or (lesson := _joined(lessons)).examples.target.any(1).sum() < _FEWEST_EXAMPLES:
            blend = Ranker.rule(BLEND, {name + RELATIVE: weight for name, weight in _BLEND.items()} | {POPULARITY: 0.1})
            return Rankers(
                unseen=blend, with_seen=blend, comparison=pd.DataFrame(columns=COMPARISON), curve=pd.DataFrame()
            )
        with_repeats = "repeats" in signals.by_name
        comparison, rivals = _check(lesson, PROTOCOLS[signals.clock.kind], with_repeats, past.seed)
        ranker, losses = train_ranker(lesson.examples, with_repeats, past.seed)
    unseen = rivals.get(False, ranker)
    return Rankers(
        unseen=unseen,
        with_seen=rivals.get(True, ranker) if with_repeats else unseen,
        comparison=comparison,
        curve=pd.DataFrame({"step": range(1, len(losses) + 1), "loss": losses}),
    )


def _lessons(signals: Signals, cut: Cut) -> Iterator[_Lesson]:
    known = cut.past.per_item > 0
    with devices.computing_on("cpu"):
        for users, batch in signals.batches(cut.histories):
            candidates = batch.candidates(CUTOFF, include_seen="repeats" in signals.by_name)
            later, valid = cut.targets.of_users(users).clicks.distinct, candidates.items >= 0
            target = PerPair(later.matrix(later.weight)).at(candidates)
            seen = np.take_along_axis(batch.seen, candidates.items, 1)
            counted = known[later.item] | ("content" in signals.by_name)
            clicks = np.column_stack(
                [later.sum_per_user(counted & ~batch.seen[later.user, later.item]), later.sum_per_user(counted)]
            )
            examples = Examples(batch.names, batch.features(batch.names, candidates), valid, seen, target)
            kept = target.any(1) | cut.checks[users]  # the others teach nothing
            if kept.any():
                yield _Lesson(
                    examples.rows(kept), clicks[kept].astype(int), cut.checks[users][kept], cut.teaches[users][kept]
                )


def _joined(lessons: list[_Lesson]) -> _Lesson:
    """Stack the lessons, padded to the same features and places. It empties the list, to spare memory."""
    names = list(dict.fromkeys(name for lesson in lessons for name in lesson.examples.names))
    facts = [np.concatenate(parts) for parts in zip(*(lesson[1:] for lesson in lessons), strict=True)]
    shape = len(facts[0]), max(lesson.examples.valid.shape[1] for lesson in lessons)
    features = np.zeros((shape[0], len(names), shape[1]), np.float32)
    whole, end = (
        Examples(names, features, np.zeros(shape, bool), np.zeros(shape, bool), np.zeros(shape, np.float32)),
        shape[0],
    )
    while lessons:
        part = lessons.pop().examples
        rows, places = slice(end - len(part.valid), end), slice(part.valid.shape[1])
        features[rows, [names.index(name) for name in part.names], places] = part.features
        for table, values in zip(whole[2:], part[2:], strict=True):
            table[rows, places] = values
        end = rows.start
    return _Lesson(whole, *facts)


def _check(lesson: _Lesson, protocol: str, with_repeats: bool, seed: int) -> tuple[pd.DataFrame, dict[bool, Ranker]]:
    """Return the comparison, and by `include_seen` the rival that did at least as well as the ranker, if any did."""
    teaches = lesson.teaches & lesson.examples.target.any(1)
    rows, winners = [], {}
    if teaches.sum() >= _FEWEST_EXAMPLES:
        hidden = lesson.examples._replace(target=lesson.examples.target * teaches[:, None])
        ranker = train_ranker(hidden, with_repeats, seed)[0]
        for include_seen in (False, True)[: 1 + with_repeats]:
            scored = lesson.clicks[:, int(include_seen)] > 0
            if (checks := lesson.checks & scored).sum() < _FEWEST_EXAMPLES:
                continue
            rivals = _rivals(lesson, teaches & scored, include_seen)
            ours, popularity, *theirs = _ndcgs(
                [ranker, _rule(POPULARITY, POPULARITY), *rivals], lesson, checks, include_seen
            )
            if (best := max(ndcgs.mean() for ndcgs in theirs)) >= ours.mean():
                winners[include_seen] = rivals[[ndcgs.mean() for ndcgs in theirs].index(best)]
            by_rival = {rival.name: ndcgs for rival, ndcgs in zip(rivals, theirs, strict=True)}
            rows += compare("next", protocol + "_repeats" * include_seen, ours, popularity, by_rival)
    return pd.DataFrame(rows, columns=COMPARISON), winners


def _rivals(lesson: _Lesson, choosing: np.ndarray, include_seen: bool) -> list[Ranker]:
    """Return trending, buy-again and the best other signal, each at the feature that does best on these examples."""
    names = [name for name in lesson.examples.names if name.endswith(RELATIVE) or name.removeprefix("trend.") in CHARTS]
    rules = [_rule(name, name) for name in names if include_seen or not name.startswith("repeats.")]
    means = [ndcgs.mean() if len(ndcgs) else 0 for ndcgs in _ndcgs(rules, lesson, choosing, include_seen)]
    rivals: dict[str, Ranker] = {}
    for index in np.argsort(means, kind="stable")[::-1]:
        signal = rules[index].name.partition(".")[0]
        name = {"trend": "trending", "repeats": "buy-again"}.get(signal, "")
        rivals.setdefault(name, _rule(name or signal, rules[index].name))
    return [rivals[name] for name in ("trending", "buy-again", "") if name in rivals]


def _rule(name: str, feature: str) -> Ranker:
    """Rank by one feature, and break its ties by popularity."""
    return Ranker.rule(name, {POPULARITY: 1e-4} | {feature: 1})


def _ndcgs(rankers: Sequence[Ranker], lesson: _Lesson, chosen: np.ndarray, include_seen: bool) -> list[np.ndarray]:
    """Return each ranker's NDCG on each of the chosen examples."""
    rows, results = np.flatnonzero(chosen), [[np.zeros(0)] for _ in rankers]
    for start in range(0, len(rows), 256):
        block = rows[start : start + 256]
        examples = lesson.examples.rows(block)
        allowed = examples.allowed(include_seen)
        ideal = _DISCOUNTS.cumsum()[np.minimum(lesson.clicks[block, int(include_seen)], CUTOFF) - 1]
        for ranker, result in zip(rankers, results, strict=True):
            scores = ranker.score(examples.features[:, [examples.names.index(name) for name in ranker.features]])
            top = np.argsort(np.where(allowed, -scores, np.inf), axis=1)[:, :CUTOFF]
            hits = np.take_along_axis((examples.target > 0) & allowed, top, 1)
            result.append(hits @ _DISCOUNTS[: top.shape[1]] / ideal)
    return [np.concatenate(result) for result in results]
