"""How a run is carried out. None of this changes its results."""

from recause.config import Config


class ExecutionConfig(Config):
    pass
