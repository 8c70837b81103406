"""Yahoo!R3 (Marlin and Zemel 2009): self-selected and randomly assigned ratings of songs."""

from recause.data.columns import ITEM, REWARD, USER
from recause.data.log import Log, log_rows, vocabulary
from recause.data.sources.core import RatingsConfig, Source
from recause.data.sources.files import SourceFiles
from recause.data.sources.tables import index_ids, read_ratings


def read_logs(files: SourceFiles, config: RatingsConfig) -> tuple[Log, Log]:
    """Read the biased log and the randomly exposed rows."""
    tables = [read_ratings(files, f"ydata-ymusic-rating-study-v1_0-{part}.txt") for part in ("train", "test")]
    (user_ids, users), (item_ids, items) = (index_ids(*(table[kind] for table in tables)) for kind in (USER, ITEM))
    train, test = (
        log_rows(user, item, table[REWARD] >= config.click_rating, table[REWARD])
        for table, user, item in zip(tables, users, items, strict=True)
    )
    counts = config.count_clicks(train[REWARD].to_numpy())
    log = Log(rows=train, users=vocabulary(user_ids), items=vocabulary(item_ids), counts=counts)
    return log, log.with_rows(test)


SOURCES = [Source("yahoo", RatingsConfig, read_logs)]
