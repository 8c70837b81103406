import pandas as pd

from recause.data.columns import CLICK
from recause.data.log import Log
from recause.data.sources import taobao
from recause.data.sources.files import SourceFiles
from recause.data.splits import HeldOut
from recause.planning.taobao.environment import uniform_log


def count_rows(log: Log, held_out: HeldOut | None = None) -> pd.DataFrame:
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
    log = taobao.read_log(files) if files.has(taobao.DATASET) else uniform_log(networks, config)
    origin = taobao.DATASET if log.is_published else "uniform random actions"
    counts = {f"Logged rows, from {origin}": len(log.clicks), "Logged clicks": int(log.clicks.sum())}
    return log, pd.DataFrame({"what": counts.keys(), "count": counts.values()})
