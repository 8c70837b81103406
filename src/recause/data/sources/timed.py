"""The generated world with a clock, which `data.timed_world` makes."""

from recause.data.sources.core import TimedWorldSource

SOURCES = [TimedWorldSource("timed")]
