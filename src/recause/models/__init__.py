"""ReCRec, the baselines, and the training loop that they share. Each file here lists its `MODELS`."""

from typing import Any

from recause.discovery import Registry
from recause.models.core.model import Model

models = Registry[Model[Any]]("model", __name__, "MODELS")
