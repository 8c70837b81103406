"""One reader per published data set. Each file here lists its `SOURCES`."""

from recause.data.sources.core import EnvironmentSource, RatingsSource, SimulatorSource, Source
from recause.discovery import Registry

sources = Registry[Source | RatingsSource | EnvironmentSource | SimulatorSource]("data set", __name__, "SOURCES")
