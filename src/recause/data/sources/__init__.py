"""One reader per published data set. Each file here lists its `SOURCES`."""

from recause.data.sources.core import (
    EnvironmentSource,
    RatingsSource,
    SimulatorSource,
    Source,
    TimedSource,
    TimedWorldSource,
    UserLogSource,
)
from recause.discovery import Registry

AnySource = (
    Source | RatingsSource | EnvironmentSource | SimulatorSource | TimedSource | TimedWorldSource | UserLogSource
)

sources = Registry[AnySource]("data set", __name__, "SOURCES")
