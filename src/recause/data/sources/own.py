"""A user's own log, which `data.own` reads."""

from recause.data.own.reading import Reading
from recause.data.sources.core import OwnSource

SOURCES = [OwnSource("log", Reading)]
