"""What a source is."""

from collections.abc import Callable
from dataclasses import dataclass

from recause.data.log import Log
from recause.data.sources.files import SourceFiles
from recause.data.truth import Truth


@dataclass(frozen=True)
class Source:
    name: str
    read_logs: Callable[[SourceFiles], tuple[Log, Log]]  # the biased log, and the randomly exposed rows
    read_truth: Callable[[SourceFiles, Log], Truth] | None = None
