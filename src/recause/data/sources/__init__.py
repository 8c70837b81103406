"""One reader per published data set. Each file here lists its `SOURCES`."""

from recause.data.sources.core import RatingsSource, Source
from recause.discovery import Registry

sources = Registry[Source | RatingsSource]("data set", __name__, "SOURCES")
