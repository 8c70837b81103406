"""MovieLens-100K (Harper and Konstan 2015), from which the ReCRec paper makes its semi-synthetic world."""

from recause.data.columns import ITEM, REWARD, TIME, USER
from recause.data.log import Log, log_rows, vocabulary
from recause.data.sources import tables
from recause.data.sources.core import RatingsSource
from recause.data.sources.files import SourceFiles


def read_ratings(files: SourceFiles) -> Log:
    table = tables.read_ratings(files, "u.data", [TIME])
    (user_ids, [user]), (item_ids, [item]) = (tables.index_ids(table[kind]) for kind in (USER, ITEM))
    rows = log_rows(user, item, table[REWARD] >= 4, table[REWARD], table[TIME])
    return Log(rows=rows, users=vocabulary(user_ids), items=vocabulary(item_ids))


SOURCES = [RatingsSource("ml100k", read_ratings)]
