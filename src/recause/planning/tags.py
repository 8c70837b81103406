"""Comparing items by their tags, with no items x items table.

Similarity is the Jaccard overlap of two items' tags. An item without tags is similar only to itself.
"""

from torch import Tensor
from torch.nn.functional import pad


class Tags:
    """The items' tags, as `matrix` [items, tags] of bool and as a padded list for each item."""

    def __init__(self, matrix: Tensor) -> None:
        self.matrix, self.counts = matrix, matrix.sum(1).float()
        has, places = matrix.byte().topk(int(self.counts.max()))
        # [items, the most tags on one]. Shorter lists are filled with the place after the last tag.
        self.lists = places.masked_fill(has == 0, matrix.shape[1])


class Shortlist:
    """Some items for each session: [sessions, n], or [1, n] if all sessions share them."""

    def __init__(self, tags: Tags, items: Tensor) -> None:
        self.items, self._tags, self._counts = items, tags, tags.counts[items]
        self._places = tags.lists[items].mT.flatten(1)
        self._some_lack_tags = not self._counts.all()

    def count(self, marked: Tensor) -> Tensor:
        """Count how many of each listed item's tags are set in marked [sessions, tags] of bool: [sessions, n]."""
        found = pad(marked.float(), (0, 1)).gather(1, self._places.expand(len(marked), -1))
        return found.view(len(marked), self._tags.lists.shape[1], self.items.shape[1]).sum(1)

    def similarity(self, item: Tensor) -> Tensor:
        """Return the similarity of each session's `item` to each on its list: [sessions, n]."""
        shared = self.count(self._tags.matrix.index_select(0, item))
        overlap = shared / (self._tags.counts[item, None] + self._counts - shared).clamp_min_(1)
        return overlap.masked_fill_(self.items == item[:, None], 1) if self._some_lack_tags else overlap

    def pick(self, table: Tensor) -> Tensor:
        """Return the listed items' entries of table [sessions, all items]: [sessions, n]."""
        return table.gather(1, self.items.expand(len(table), -1))
