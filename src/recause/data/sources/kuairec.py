"""KuaiRec (Gao et al. 2022): a large log of watch ratios, and a small block in which every pair was watched."""

import json
from io import BytesIO
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from pydantic import Field

from recause.config import Config
from recause.data.columns import PLAYABLE
from recause.data.log import Log, log_rows, vocabulary
from recause.data.sources.core import EnvironmentSource
from recause.data.sources.files import SourceFiles
from recause.data.sources.tables import index_ids, read_csv, require_rows
from recause.data.truth import Truth
from recause.errors import RecauseError

_BIG, _SMALL, _LIKED = "big_matrix.csv", "small_matrix.csv", "small_matrix_liked.npz"
_TAGS = {"video_id": "item_categories.csv", "photo_id": "item_categories.json"}  # the new layout, and the old
_HIGHEST_WATCH_RATIO = 5
_LIKED_WATCH_RATIO = 2


class KuaiRecConfig(Config):
    """How the log is sampled when the source has only the small matrix's likes. Unused with the whole data set."""

    logged_share: float = Field(0.15, gt=0, le=0.5, description="The share of the cells that become the log")
    seed: int = Field(0, ge=0)


def read(files: SourceFiles, config: KuaiRecConfig) -> tuple[Log, Truth]:
    """Read the log and the true rewards, from the whole data set or from the small matrix's likes alone."""
    return _read_parts(files, config) if files.has(_LIKED) and not files.has(_BIG) else _read_whole(files)


def _read_whole(files: SourceFiles) -> tuple[Log, Truth]:
    """Read the big matrix as the log, and the small one as the true rewards, with 0 in its gaps."""
    columns = {name: "photo_id" if b"photo_id" in files.first_line(name) else "video_id" for name in (_BIG, _SMALL)}
    column = columns[_BIG]
    if columns[_SMALL] != column or (not files.has(_TAGS[column]) and any(map(files.has, _TAGS.values()))):
        raise RecauseError(
            "The source mixes KuaiRec's old layout (photo_id, item_categories.json) with the new (video_id, "
            "item_categories.csv). They number the videos differently, so use the files of one."
        )
    items = _read_items(files, column)
    big, small = (_read_matrix(files, name, column, items) for name in (_BIG, _SMALL))
    counts = {"Rows in the big matrix": len(big)}
    big = big.drop_duplicates()
    counts["Big matrix rows without duplicates; a pair watched again stays"] = len(big)
    counts["Big matrix rows without a time, left out of overexposure"] = int(big["timestamp"].isna().sum())

    user_ids, (user, small_user) = index_ids(big["user_id"], small["user_id"])
    cells = small["watch_ratio"].groupby([small_user, small["item"].to_numpy()]).mean().unstack()
    counts["Rows in the small matrix"] = len(small)
    counts["Small matrix cells without a row, which reward 0"] = int(cells.isna().sum().sum())
    users = vocabulary(user_ids)
    users[PLAYABLE], items[PLAYABLE] = users.index.isin(cells.index), items.index.isin(cells.columns)
    ratio = big["watch_ratio"].to_numpy()
    rows = log_rows(user, big["item"].to_numpy(), ratio >= _LIKED_WATCH_RATIO, ratio, big["timestamp"].to_numpy())
    return Log(rows=rows, users=users, items=items, counts=counts), Truth(reward=cells.fillna(0).to_numpy(np.float32))


def _read_matrix(files: SourceFiles, name: str, column: str, items: pd.DataFrame) -> pd.DataFrame:
    table = read_csv(files, name, ["user_id", column], decimals=["timestamp", "watch_ratio"])
    require_rows(table["watch_ratio"].between(0, np.inf, "left"), name, table["watch_ratio"], "a number from 0 up")
    table["item"] = pd.Index(items["id"]).get_indexer(table[column])
    require_rows(table["item"] >= 0, name, table[column], f"in {_TAGS[column]}")
    return table.assign(watch_ratio=table["watch_ratio"].clip(upper=_HIGHEST_WATCH_RATIO)).drop(columns=column)


def _read_items(files: SourceFiles, column: str) -> pd.DataFrame:
    name = _TAGS[column]
    try:
        if column == "photo_id":
            tags = {int(video): entry["feature_index"] for video, entry in json.loads(files.read(name)).items()}
        else:
            table = read_csv(files, name, [column], ["feat"])
            tags = dict(zip(table[column], map(json.loads, table["feat"]), strict=True))
        return vocabulary(np.array(sorted(tags)), [map(str, tags[video]) for video in sorted(tags)])
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise RecauseError(f"{name} should give each video a list of tags, such as [27, 9]: {error!r}") from error


def _read_parts(files: SourceFiles, config: KuaiRecConfig) -> tuple[Log, Truth]:
    """Read only the small matrix, as liked or not.

    The log is a sample that favours liked items, and its pairs are masked in simulated sessions.
    """
    try:
        with np.load(BytesIO(files.read(_LIKED))) as arrays:
            liked, user_ids, video_ids = arrays["liked"], arrays["user_id"], arrays["video_id"]
        items = _read_items(files, "video_id").set_index("id").loc[video_ids].reset_index()
    except (ValueError, KeyError, OSError, EOFError, BadZipFile) as error:
        raise RecauseError(f"{_LIKED} should hold liked, user_id and video_id, of known videos: {error}") from error
    popularity = np.sqrt(liked.sum(0) + 1)
    chance = np.minimum(config.logged_share * popularity / popularity.mean(), 0.9)
    user, item = np.nonzero(np.random.default_rng(config.seed).random(liked.shape) < chance)
    counts = {"Cells in the small matrix": liked.size, "Cells sampled as the log, and masked in play": len(user)}
    rows = log_rows(user, item, liked[user, item], liked[user, item])
    truth = Truth(reward=liked.astype(np.float32), logged_pairs_are_masked=True, label="kuairec-parts")
    return Log(rows=rows, users=vocabulary(user_ids), items=items, counts=counts), truth


SOURCES = [EnvironmentSource("kuairec", KuaiRecConfig, read)]
