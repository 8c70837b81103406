"""MovieTweetings (Dooms et al. 2013): ratings of films that people posted on Twitter."""

import pandas as pd

from recause.data.columns import ITEM, TAGS, TIME, USER
from recause.data.log import Log, log_rows, vocabulary
from recause.data.sources.core import TimedSource
from recause.data.sources.files import SourceFiles
from recause.data.sources.tables import index_ids, require_rows
from recause.data.user_log.frames import with_features
from recause.errors import RecauseError


def read_log(rating_files: SourceFiles, movie_files: SourceFiles) -> Log:
    """Read the ratings, and the rated films' titles and genres. Each rating is a click, and is also its reward."""
    ratings = _read_lines(
        rating_files,
        "ratings.dat",
        rf"(?P<{USER}>\d{{1,18}})::(?P<{ITEM}>\d+)::(?P<rating>10|\d)::(?P<{TIME}>\d{{1,18}})",
        "user::movie::rating::seconds",
    )
    movies = _read_lines(
        movie_files, "movies.dat", rf"(?P<{ITEM}>\d+)::(?P<title>.*)::(?P<{TAGS}>.*)", "movie::title::genres"
    )
    (user_ids, [user]), (item_ids, [item]) = index_ids(ratings[USER].astype(int)), index_ids(ratings[ITEM])
    rows = log_rows(user, item, True, ratings["rating"].astype(int), ratings[TIME].astype(int))
    log = Log(rows=rows, users=vocabulary(user_ids), items=vocabulary(item_ids))
    return with_features(log, ITEM, movies[movies[ITEM].isin(item_ids)].drop_duplicates(ITEM), ITEM)


def _read_lines(files: SourceFiles, name: str, pattern: str, expected: str) -> pd.DataFrame:
    """Read a file whose lines match `pattern`, with a column of text for each of its groups."""
    lines = pd.Series(files.read(name).decode("utf-8-sig", "replace").split("\n"), name="the line").str.strip()
    lines = lines[lines != ""]
    if lines.empty:
        raise RecauseError(f"{name} is empty.")
    table = lines.str.extract(f"^{pattern}$")
    require_rows(table[ITEM].notna(), name, lines, expected)
    return table


SOURCES = [TimedSource("movietweetings", read_log, ("source", "movies_source"))]
