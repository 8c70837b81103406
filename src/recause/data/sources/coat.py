"""Coat (Schnabel et al. 2016): self-selected and randomly assigned ratings of coats, as dense matrices."""

import numpy as np
import pandas as pd

from recause.data.log import Log, log_rows, vocabulary
from recause.data.sources.core import RatingsConfig, Source
from recause.data.sources.files import SourceFiles
from recause.data.sources.tables import SEPARATORS_TO_SPACES
from recause.data.truth import Truth
from recause.errors import RecauseError

REWARD_TABLE = "coat_pseudoGT_ratingM.ascii"


def read_logs(files: SourceFiles, config: RatingsConfig) -> tuple[Log, Log]:
    """Read the biased log and the randomly exposed rows."""
    train = _matrix(files, "train.ascii", 5)
    test = _matrix(files, "test.ascii", 5, train.shape)
    users, items = _vocabulary(files, "user", train.shape[0]), _vocabulary(files, "item", train.shape[1])
    log = Log(rows=_rated(train, config), users=users, items=items, counts=config.count_clicks(train))
    return log, log.with_rows(_rated(test, config))


def read_truth(files: SourceFiles, log: Log) -> Truth:
    """Read the completed rating matrix of Huang et al. 2020, which is the reward of the Coat environment."""
    return Truth(reward=_matrix(files, REWARD_TABLE, 5, log.shape).astype(np.float32))


def _rated(ratings: np.ndarray, config: RatingsConfig) -> pd.DataFrame:
    user, item = np.nonzero(ratings)
    return log_rows(user, item, ratings[user, item] >= config.click_rating, ratings[user, item])


def _vocabulary(files: SourceFiles, kind: str, size: int) -> pd.DataFrame:
    names = np.array([line.strip() for line in _lines(files, f"{kind}_features_map.txt").values()])
    features = _matrix(files, f"{kind}_features.ascii", 1, (size, len(names)))
    return vocabulary(np.arange(size), [names[row == 1].tolist() for row in features])


def _lines(files: SourceFiles, name: str) -> dict[int, str]:
    """Return the lines that are not blank, by line number."""
    lines = files.read(name).decode("utf-8-sig", errors="replace").splitlines()
    return {number: line for number, line in enumerate(lines, 1) if line.strip()}


def _matrix(files: SourceFiles, name: str, highest: int, shape: tuple[int, ...] | None = None) -> np.ndarray:
    rows = {
        number: line.encode().translate(SEPARATORS_TO_SPACES).decode().split()
        for number, line in _lines(files, name).items()
    }
    if not rows:
        raise RecauseError(f"{name} is empty.")
    allowed = {str(value) for value in range(highest + 1)}
    width = shape[1] if shape else len(next(iter(rows.values())))
    for number, row in rows.items():
        if wrong := next((value for value in row if value not in allowed), None):
            raise RecauseError(
                f"{name}, line {number}: expected whole numbers from 0 to {highest} between spaces, "
                f"but found {wrong[:20]!r}."
            )
        if len(row) != width:
            raise RecauseError(f"{name}, line {number}: expected {width} values, but found {len(row)}.")
    if shape and len(rows) != shape[0]:
        raise RecauseError(f"{name} has {len(rows)} rows, but train.ascii implies {shape[0]}.")
    return np.array(list(rows.values()), dtype=np.int8)


SOURCES = [Source("coat", RatingsConfig, read_logs, read_truth)]
