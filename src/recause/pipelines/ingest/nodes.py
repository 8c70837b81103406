from contextlib import suppress

import pandas as pd

from recause.data.columns import CLICK
from recause.data.future import NoFutureError, hold_out_future
from recause.data.log import Log
from recause.data.sources import taobao
from recause.data.sources.files import SourceFiles
from recause.data.splits import HeldOut, Protocol, hold_out, hold_out_logged
from recause.data.user_log.frames import Origin
from recause.data.user_log.reading import Reading, read_user_log
from recause.errors import RecauseError
from recause.planning.taobao.environment import uniform_log

NO_RANDOM_ROWS = "The protocol {} tests on randomly exposed rows. Give random_rows=FILE, or use future or logged."


def read_user_files(
    source: SourceFiles, reading: Reading, *others: SourceFiles, names: list[str]
) -> tuple[Log, Origin]:
    """Read a user's log. `names` says what each of the `others` files is, such as item_features."""
    paths = {name: files.path for name, files in zip(names, others, strict=True)}
    return read_user_log(source.path, reading, "reading.{}", **paths)


def hold_out_user_log(log: Log, origin: Origin, protocols: list[Protocol]) -> HeldOut:
    """Choose the test rows. Unless a protocol says which, take the random rows, or else the latest, or else any."""
    if "future" in protocols:
        return hold_out_future(log)
    if "logged" not in protocols:
        if origin.random_rows is not None:
            return hold_out(log, origin.random_rows, protocols)
        if "paper" in protocols:
            raise RecauseError(NO_RANDOM_ROWS.format("paper"))
        with suppress(NoFutureError):
            return hold_out_future(log)
    return hold_out_logged(log)


def count_rows(log: Log, held_out: HeldOut | None = None) -> pd.DataFrame:
    """Tabulate the numbers of users, items, rows and clicks, for the report."""
    counts = {
        **log.counts,
        "Users": len(log.users),
        "Items": len(log.items),
        "Logged rows": len(log.rows),
        "Logged clicks": int(log.rows[CLICK].sum()),
        **(held_out.counts if held_out else {}),
    }
    return pd.DataFrame({"what": counts.keys(), "count": counts.values()})


def log_actions(
    files: SourceFiles, networks: taobao.Networks, config: taobao.TaobaoConfig
) -> tuple[taobao.ActionLog, pd.DataFrame]:
    """Return Taobao's log and its counts: the published log if present, or else one of uniform random actions."""
    log = taobao.read_log(files) if files.has(taobao.DATASET) else uniform_log(networks, config)
    origin = taobao.DATASET if log.is_published else "uniform random actions"
    counts = {f"Logged rows, from {origin}": len(log.clicks), "Logged clicks": int(log.clicks.sum())}
    return log, pd.DataFrame({"what": counts.keys(), "count": counts.values()})
