import pandas as pd

from recause.data.columns import CLICK
from recause.data.log import Log
from recause.data.splits import HeldOut


def count_rows(log: Log, held_out: HeldOut) -> pd.DataFrame:
    counts = {
        **log.counts,
        "Users": len(log.users),
        "Items": len(log.items),
        "Logged rows": len(log.rows),
        "Logged clicks": int(log.rows[CLICK].sum()),
        **held_out.counts,
    }
    return pd.DataFrame({"what": counts.keys(), "count": counts.values()})
