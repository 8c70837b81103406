"""One reader per published data set. Each file here lists its `SOURCES`."""

from recause.data.sources.core import EnvironmentSource, OwnSource, RatingsSource, SimulatorSource, Source
from recause.discovery import Registry

AnySource = Source | RatingsSource | EnvironmentSource | SimulatorSource | OwnSource

sources = Registry[AnySource]("data set", __name__, "SOURCES")
