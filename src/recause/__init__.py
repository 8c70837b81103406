"""Learn what users like from biased click logs, and plan sessions that do not bore them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from recause.errors import RecauseError
    from recause.serving.loading import load
    from recause.serving.recommender import Recommender
    from recause.training.fit import fit

__all__ = ["RecauseError", "Recommender", "fit", "load"]

# Imported on first use, so that the command line starts without torch.
_HOMES = {
    "RecauseError": "errors",
    "Recommender": "serving.recommender",
    "fit": "training.fit",
    "load": "serving.loading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'recause' has no attribute '{name}'")
    return getattr(import_module(f"recause.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
