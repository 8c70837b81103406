"""Training the ranker on a log's later rows, checking it against simpler rivals, and keeping whichever wins."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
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
_BLEND = {"regression.all": 1, "transitions.last": 1, "content.terms_all": 0.5, "content.vectors_all": 0.5}


class _Lesson(NamedTuple):
    """A batch of examples, with what the check needs to know of each."""

    examples: Examples
    ideal: np.ndarray  # [examples, 2]: the DCG of the best list of unseen items, and of the best list of any

    def rows(self, chosen: np.ndarray) -> _Lesson:
        return _Lesson(self.examples.rows(chosen), self.ideal[chosen])


@dataclass
class _Lessons:
    """Those that train are thinned, and each has a target among its candidates. Those that check are whole."""

    before_check: list[_Lesson] = field(default_factory=list)
    after_check: list[_Lesson] = field(default_factory=list)
    checking: list[_Lesson] = field(default_factory=list)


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
    lessons, rng = _Lessons(), np.random.default_rng(past.seed)
    for cut in cuts(past.events, rng):
        _add_lessons(lessons, signals.refit(replace(past, events=cut.past)), cut, rng)
    if _count(every := lessons.before_check + lessons.after_check) < _FEWEST_EXAMPLES:
        blend = Ranker.rule(BLEND, {name + RELATIVE: weight for name, weight in _BLEND.items()} | {POPULARITY: 0.1})
        return Rankers(unseen=blend, with_seen=blend, comparison=pd.DataFrame(columns=COMPARISON), curve=pd.DataFrame())
    with devices.computing_on("cpu"):
        with_repeats = "repeats" in signals.by_name
        comparison, rivals = _check(lessons, PROTOCOLS[signals.clock.kind], with_repeats, past.seed)
        ranker, losses = train_ranker(_joined(every), with_repeats, past.seed)
    unseen = rivals.get(False, ranker)
    return Rankers(
        unseen=unseen,
        with_seen=rivals.get(True, ranker) if with_repeats else unseen,
        comparison=comparison,
        curve=pd.DataFrame({"step": range(1, len(losses) + 1), "loss": losses}),
    )


def _add_lessons(lessons: _Lessons, signals: Signals, cut: Cut, rng: np.random.Generator) -> None:
    known = (cut.past.per_item > 0) | ("content" in signals.by_name)
    with devices.computing_on("cpu"):
        for users, batch in signals.batches(cut.histories):
            candidates = batch.candidates(CUTOFF, include_seen="repeats" in signals.by_name)
            later = cut.targets.of_users(users).clicks.distinct
            target = PerPair(later.matrix(later.weight)).at(candidates)
            seen, features = (
                np.take_along_axis(batch.seen, candidates.items, 1),
                batch.features(batch.names, candidates),
            )
            counted = known[later.item] & ~batch.seen[later.user, later.item], known[later.item]
            ideal = np.column_stack([_ideal_dcg(later[part]) for part in counted])
            lesson = _Lesson(Examples(batch.names, features, candidates.items >= 0, seen, target), ideal)
            lessons.checking += [lesson.rows(cut.checks[users])] * bool(cut.checks[users].any())
            for kept, teaches in ((lessons.before_check, cut.teaches), (lessons.after_check, ~cut.teaches)):
                if (chosen := teaches[users] & target.any(1)).any():
                    kept.append(_Lesson(lesson.examples.rows(chosen).thinned(rng), ideal[chosen]))


def _ideal_dcg(clicks: Events) -> np.ndarray:
    """Return each user's DCG if their clicks came first, the heaviest at the top. A click's gain is its weight."""
    place = np.arange(len(clicks)) - clicks.starts[clicks.user]
    gains = clicks.weight[np.lexsort((-clicks.weight, clicks.user))]
    return clicks.sum_per_user(gains * _DISCOUNTS.take(place, mode="clip") * (place < CUTOFF))


def _count(lessons: Sequence[_Lesson]) -> int:
    return sum(len(lesson.ideal) for lesson in lessons)


def _names(lessons: Sequence[_Lesson]) -> list[str]:
    return list(dict.fromkeys(name for lesson in lessons for name in lesson.examples.names))


def _joined(lessons: Sequence[_Lesson]) -> Examples:
    names = _names(lessons)
    parts = ((lesson.examples.columns(names), *lesson.examples[2:]) for lesson in lessons)
    return Examples(names, *map(np.concatenate, zip(*parts, strict=True)))


def _check(lessons: _Lessons, protocol: str, with_repeats: bool, seed: int) -> tuple[pd.DataFrame, dict[bool, Ranker]]:
    """Return the comparison, and by `include_seen` the rival that did at least as well as the ranker, if any did."""
    rows, winners = [], {}
    if _count(lessons.before_check) >= _FEWEST_EXAMPLES:
        ranker = train_ranker(_joined(lessons.before_check), with_repeats, seed)[0]
        for include_seen in (False, True)[: 1 + with_repeats]:
            if len(ours := _ndcgs(ranker, lessons.checking, include_seen)) < _FEWEST_EXAMPLES:
                continue
            rivals = _rivals(lessons.before_check, include_seen)
            theirs = {rival.name: _ndcgs(rival, lessons.checking, include_seen) for rival in rivals}
            if theirs[(best := max(rivals, key=lambda rival: theirs[rival.name].mean())).name].mean() >= ours.mean():
                winners[include_seen] = best
            popularity = _ndcgs(_rule(POPULARITY, POPULARITY), lessons.checking, include_seen)
            rows += compare("next", protocol + "_repeats" * include_seen, ours, popularity, theirs)
    return pd.DataFrame(rows, columns=COMPARISON), winners


def _rivals(lessons: Sequence[_Lesson], include_seen: bool) -> list[Ranker]:
    """Return trending, buy-again and the best other signal, each at the feature that does best on these lessons."""
    names = [name for name in _names(lessons) if name.endswith(RELATIVE) or name.removeprefix("trend.") in CHARTS]
    names = [name for name in names if include_seen or not name.startswith("repeats.")]
    rivals: dict[str, Ranker] = {}
    for feature in sorted(names, key=lambda name: -_ndcgs(_rule(name, name), lessons, include_seen).sum()):
        signal = feature.partition(".")[0]
        name = {"trend": "trending", "repeats": "buy-again"}.get(signal, "")
        rivals.setdefault(name, _rule(name or signal, feature))
    return [rivals[name] for name in ("trending", "buy-again", "") if name in rivals]


def _rule(name: str, feature: str) -> Ranker:
    """Rank by one feature, and break its ties by popularity."""
    return Ranker.rule(name, {POPULARITY: 1e-4} | {feature: 1})


def _ndcgs(ranker: Ranker, lessons: Sequence[_Lesson], include_seen: bool) -> np.ndarray:
    """Return the NDCG of each example that has a later click which such a list could hold."""
    results = [np.zeros(0)]
    for examples, ideals in lessons:
        allowed, ideal = examples.allowed(include_seen), ideals[:, int(include_seen)]
        scores = np.where(allowed, ranker.score(examples.columns(ranker.features)), -np.inf)
        top = np.argsort(-scores, axis=1)[:, :CUTOFF]
        gains = np.take_along_axis(examples.target * allowed, top, 1) @ _DISCOUNTS[: top.shape[1]]
        results.append(gains[ideal > 0] / ideal[ideal > 0])
    return np.concatenate(results)
