"""A user's own log, which `data.user_log` reads."""

from recause.data.sources.core import UserLogSource
from recause.data.user_log.reading import Reading

SOURCES = [UserLogSource("log", Reading)]
