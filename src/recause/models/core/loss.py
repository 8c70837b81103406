"""A pointwise loss, given by its gradients with respect to the preference and exposure logits."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from torch import Tensor

from recause.models.core.scorers import Factors, Scorer

# One tensor per logit: preference, then exposure if the model learns it. They broadcast against each other.
Logits = tuple[Tensor, ...]


class At(NamedTuple):
    """The pairs that some logits belong to: their items, and for clicks their places among all clicks."""

    item: Tensor | slice
    place: slice


EVERYWHERE = At(slice(None), slice(None))


class Loss(ABC):
    """A pointwise loss, given by its gradients on the logits.

    A non-click's loss is weighted by user_weight[user] * item_weight[item]; a click's by its pair's `weight`, or 1.
    """

    def __init__(self, item_weight: Tensor, user_weight: Tensor | None = None) -> None:
        self.item_weight = item_weight
        self.user_weight = user_weight

    @abstractmethod
    def unclicked(self, logits: Logits, at: At) -> Logits:
        """Return the gradients of a non-click's loss."""

    @abstractmethod
    def clicked(self, logits: Logits, at: At) -> Logits:
        """Return the gradients of a click's loss. Each logit is [clicks]. The caller overwrites the result."""

    def everywhere(self, logits: Logits) -> Logits:
        """Return the gradients at every pair as if none were clicked, before weighting. Logits are [..., items].

        A term that a subclass adds here applies to clicks too.
        """
        return self.unclicked(logits, EVERYWHERE)

    def scorer(self, preference: Factors, exposure: Factors | None = None) -> Scorer:
        """Wrap the trained logits as a fitted model."""
        return Scorer(preference=preference)
