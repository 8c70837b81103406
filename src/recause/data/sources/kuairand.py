"""KuaiRand-Pure (Gao et al. 2022): short videos, some chosen by the app and some inserted at random."""

from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from recause.config import AS_LIST, Config
from recause.data.columns import PLAYABLE
from recause.data.log import Log, log_rows, vocabulary
from recause.data.sources.core import Source
from recause.data.sources.files import SourceFiles
from recause.data.sources.tables import index_ids, read_csv, require_rows
from recause.errors import RecauseError

_STANDARD = ["log_standard_4_08_to_4_21_pure.csv", "log_standard_4_22_to_5_08_pure.csv"]
_RANDOM = ["log_random_4_22_to_5_08_pure.csv"]
_VIDEOS = "video_features_basic_pure.csv"
_HIGHEST_WATCH_RATIO = 5


class KuaiRandConfig(Config):
    label: Literal["is_click", "long_view", "is_like"] = "is_click"
    tabs: Annotated[list[int], AS_LIST] | None = Field(None, description="The screens to keep; None keeps all")


def read_logs(files: SourceFiles, config: KuaiRandConfig) -> tuple[Log, Log]:
    """Read the log of the app's choices and the randomly exposed rows."""
    videos = read_csv(files, _VIDEOS, ["video_id"], ["tag"]).drop_duplicates("video_id").sort_values("video_id")
    items = vocabulary(videos["video_id"].to_numpy(), [filter(None, tags.split(",")) for tags in videos["tag"]])
    counts: dict[str, int] = {}
    tables = [
        _filtered([_read(files, name, config, videos) for name in names], kind, config, counts)
        for kind, names in (("Standard", _STANDARD), ("Random", _RANDOM))
    ]
    user_ids, users = index_ids(*(table["user_id"] for table in tables))
    standard, random = (
        log_rows(user, table["item"], table[config.label], _watch_ratio(table), table["time_ms"] / 1000)
        for table, user in zip(tables, users, strict=True)
    )
    signals = pd.DataFrame({"seconds_in_comments": tables[0]["comment_stay_time"] / 1000})
    users_table = vocabulary(user_ids).assign(**{PLAYABLE: False})  # there are no true rewards
    log = Log(rows=standard, users=users_table, items=items, signals=signals, counts=counts)
    return log, log.with_rows(random)


def _read(files: SourceFiles, name: str, config: KuaiRandConfig, videos: pd.DataFrame) -> pd.DataFrame:
    table = read_csv(
        files,
        name,
        ["user_id", "video_id", "time_ms", config.label, "play_time_ms", "duration_ms", "comment_stay_time", "tab"],
    )
    table["item"] = pd.Index(videos["video_id"]).get_indexer(table["video_id"])
    require_rows(table["item"] >= 0, name, table["video_id"], f"in {_VIDEOS}")
    require_rows(table[config.label].isin([0, 1]), name, table[config.label], "0 or 1")
    return table


def _filtered(parts: list[pd.DataFrame], kind: str, config: KuaiRandConfig, counts: dict[str, int]) -> pd.DataFrame:
    table = pd.concat(parts, ignore_index=True)
    counts[f"{kind} rows in the files"] = len(table)
    table = table.drop_duplicates()
    counts[f"{kind} rows without duplicates"] = len(table)
    if config.tabs is not None:
        table = table[table["tab"].isin(config.tabs)]
    tabs = "all tabs" if config.tabs is None else f"tabs {', '.join(map(str, config.tabs))}"
    counts[f"{kind} rows on {tabs}"] = len(table)
    counts[f"{kind} rows with {config.label}, which are clicks"] = int(table[config.label].sum())
    if table.empty:
        raise RecauseError(f"KuaiRand has no {kind.lower()} rows on {tabs}.")
    return table.reset_index(drop=True)


def _watch_ratio(table: pd.DataFrame) -> np.ndarray:
    """Return each row's play time over its duration, clipped. A duration of 0 is replaced by the median."""
    duration = table["duration_ms"].where(table["duration_ms"] > 0)
    ratio = table["play_time_ms"] / duration.fillna(duration.median())
    return ratio.fillna(0).clip(0, _HIGHEST_WATCH_RATIO).to_numpy()


SOURCES = [Source("kuairand", KuaiRandConfig, read_logs)]
