"""The rows of a batch of users, as signals read them."""

from functools import cached_property

from scipy.sparse import csr_array

from recause.signals.core.events import Events, halved

# How many later items halve an item's weight in each view of a history.
_HALF_LIVES = {"all": 200.0, "recent": 8.0, "last": 0.7}
_FAINTEST = 0.02
_MOST_RECENT = 100


class Histories:
    """A batch of users' rows. Signals know nothing else about a user, so further rows take effect at once."""

    def __init__(self, events: Events) -> None:
        self.events, self.clock = events, events.clock
        self._views: dict[int, dict[str, csr_array]] = {}

    def __len__(self) -> int:
        return self.events.shape[0]

    @cached_property
    def items(self) -> Events:
        """Each user's distinct clicked items."""
        return self.events.clicks.distinct

    def views(self, most: int) -> dict[str, csr_array]:
        """Return weights [users, items] that sum to 1 for a user: on up to `most` items, and on the latest few."""
        if most not in self._views:
            self._views[most] = {"all": _view(self.items.last(most), _HALF_LIVES["all"]), **self._short_views}
        return self._views[most]

    def through(self, table: csr_array, most: int) -> dict[str, csr_array]:
        """Return each view times an items x items table."""
        return {name: view @ table for name, view in self.views(most).items()}

    @cached_property
    def _short_views(self) -> dict[str, csr_array]:
        if self.clock.kind == "none":
            return {}
        return {name: _view(self.items.last(_MOST_RECENT), _HALF_LIVES[name]) for name in ("recent", "last")}


def _view(items: Events, half_life: float) -> csr_array:
    weight = halved(items.later_rows, half_life)
    if not (kept := weight > _FAINTEST).all():
        items, weight = items[kept], weight[kept]
    weight *= items.weight
    return items.matrix(weight / items.sum_per_user(weight)[items.user])
