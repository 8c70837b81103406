"""Finding what each column of a file is for, from its name and its values together."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from recause.data.columns import ITEM, USER
from recause.data.user_log import values
from recause.data.user_log.header import is_numbered
from recause.data.user_log.ids import look_up
from recause.data.user_log.names import NO_COLUMN, USUAL, is_rating, plain
from recause.errors import RecauseError

_SAMPLED_ROWS = 20_000
_OUTCOME = re.compile(
    r"(is|has|was|did)?(click(ed)?|purchased?|bought|buy|ordered|converted|conversion|watched|played|viewed|read|liked?"
    r"|opened|accepted|engaged|interacted|interaction|booked|applied|response|target|outcome|feedback|thumbs?(up)?"
    r"|recommended|relevant|positive|y)(flag)?"
)


def find_columns(frame: pd.DataFrame, given: Mapping[str, str | None], flag: str) -> dict[str, str]:
    """Find the column of each role in `given`: as named there, by a usual name, or else by its values.

    `flag` spells an option in messages, as in --{}.
    """
    sample, found = frame.iloc[:: 1 + len(frame) // _SAMPLED_ROWS], dict[str, str]()
    for role, name in sorted(given.items(), key=lambda pair: pair[1] is None):
        free = [column for column in frame.columns if column not in found.values()]
        if name == NO_COLUMN:
            continue
        if name is None:
            matches = _by_usual_name(sample, free, role)
        else:
            matches = [column for column in free if column == name]
            matches = matches or [column for column in free if plain(column) == plain(name)]
            if not matches:
                raise RecauseError(f"{flag.format(role)} names '{name}', but the columns left are {free}.")
        if len(matches) > 1:
            raise RecauseError(f"Several columns could be the {role}: {matches}. Name one with {flag.format(role)}.")
        if matches:
            found[role] = matches[0]
    if is_numbered(frame) or not {USER, ITEM} <= found.keys():
        found |= _by_values(sample, found, [role for role in given if given[role] is None and role not in found], flag)
    return found


def _by_usual_name(sample: pd.DataFrame, free: list[str], role: str) -> list[str]:
    """Return the column that a role's usual names point to, or all those that they leave open."""
    usual = sorted((name for name in free if plain(name) in USUAL[role]), key=lambda n: USUAL[role].index(plain(n)))
    if role == "label" and (not usual or plain(usual[0]) in USUAL["event"]):
        single = [name for name in free if free.count(name) == 1]
        ratings = [name for name in single if is_rating(name)]
        outcomes = [name for name in single if _OUTCOME.fullmatch(plain(name)) and _is_yes_or_no(sample[name])]
        return usual[:1] or ratings or outcomes
    best = [name for name in usual if plain(name) == plain(usual[0])]
    if role not in (USER, ITEM) or len(best) != 1 or plain(best[0]).removesuffix("id") == role:
        return best
    stem = plain(best[0]).removesuffix("id")  # product_id and product are one thing, as are columns that go together
    return best + [name for name in usual[1:] if plain(name) != stem and not _go_together(sample[[best[0], name]])]


def _go_together(pair: pd.DataFrame) -> bool:
    pair = pair.dropna().astype(str)
    return bool(len(pair.drop_duplicates()) <= 1.05 * pair.nunique().min())


def _is_yes_or_no(column: pd.Series) -> bool:
    numbers = values.maybe_numbers(column.dropna(), words=True)
    return bool(np.isin(numbers, (-1, 0, 1)).mean() > 0.9 and (numbers == 1).any()) if len(numbers) else False


def _is_graded(column: pd.Series) -> bool:
    numbers = values.maybe_numbers(column, words=True)
    return bool(((numbers >= -1) & (numbers <= 10)).mean() > 0.9)


def _by_values(sample: pd.DataFrame, found: Mapping[str, str], wanted: list[str], flag: str) -> dict[str, str]:
    """Give the columns without a usual name their roles: the user, the item and any rating in order, and a time."""
    missing = [role for role in (USER, ITEM) if role in wanted]
    others = {name for role, names in USUAL.items() if role not in (USER, ITEM) for name in names}
    rest = [name for name in sample.columns if name not in found.values() and plain(name) not in others]
    roles: dict[str, str] = {}
    if len(rest) == len(set(rest)):
        if len(rest) > len(missing) and _is_index(sample, rest[0]):
            rest = rest[1:]
        times = [name for name in rest if values.holds_times(sample[name])]
        rest = [name for name in rest if name not in times]
        if len(times) == 1 and "time" in wanted:
            roles["time"] = times[0]
        if is_numbered(sample) and len(rest) == len(missing) + 1 and _is_graded(sample[rest[-1]]):
            roles |= {"label": rest[-1]} if "label" in wanted else {}
            rest = rest[:-1]
    if missing and not len(rest) == len(set(rest)) == len(missing):
        flags = " and ".join(flag.format(role) for role in missing)
        raise RecauseError(
            f"Cannot tell which column is the {' or the '.join(missing)} among {list(sample.columns)}. Use {flags}."
        )
    return roles | dict(zip(missing, rest, strict=False))


def _is_index(frame: pd.DataFrame, name: str) -> bool:
    """Whether this is the column of row numbers that pandas and R write first, without a name."""
    return (name == "1" and not is_numbered(frame)) or plain(name) in ("unnamed0", "index", "indexlevel0")


def id_column(frame: pd.DataFrame, kind: str, log_name: str | int, known: pd.Index) -> list[str]:
    """Return a table's column of ids by the log's name for it, a usual one or `id`; else those that hold known ids."""
    names = {plain(name): name for name in reversed(frame.columns)}
    wanted = [*[plain(log_name)] * (not str(log_name).isdigit()), *USUAL[kind], "id"]
    if named := [names[name] for name in wanted if name in names]:
        return named[:1]
    holding = [
        name
        for name, column in frame.items()
        if (column.dtype == "str" or column.dtype.kind in "iuf")
        and (look_up(known, column.dropna().head(_SAMPLED_ROWS), kind, any_length=True) >= 0).any()
    ]
    return [name for name in holding if not _is_index(frame, name)] or holding
