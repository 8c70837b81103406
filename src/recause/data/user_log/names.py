"""The usual names of columns, and how names are matched."""

import re

# In order of preference, and as `plain` spells them.
_USERS = ["user", "customer", "visitor", "member", "account", "client", "viewer", "reader"]
_ITEMS = ["item", "product", "video", "movie", "article", "track", "song", "book", "content", "photo"]
_CLICKS = ["click", "clicked", "clicks", "isclick", "isclicked", "label", "liked"]
_EVENTS = ["event", "eventtype", "action"]
USUAL = {
    "user": [*(name + end for name in _USERS for end in ("id", "")), "uid", "username"],
    "item": [*(name + end for name in _ITEMS for end in ("id", "")), "iid", "sku", "asin", "isbn"],
    "label": [*_CLICKS, "rating", "stars", "score", *_EVENTS],
    "event": _EVENTS,
    "order": ["step", "sequence", "seq"],
    "weight": [],
    "time": ["timestamp", "time", "datetime", "ts", "timems", "eventtime", "createdat", "date"],
    "reward": ["reward", "watchratio"],
    "tags": ["tags", "tag", "genres", "genre", "categories", "category", "feat"],
}
NO_COLUMN = "none"
_TYPE = re.compile(r":(token|float|int|integer|long|double|str|string|bool)(_seq|\d+)?\s*$")


def plain(name: object) -> str:
    """Return a name in lower case, with only its letters and digits, and without a type as in user_id:token."""
    return re.sub(r"[\W_]", "", _TYPE.sub("", str(name).lower()))


def is_rating(name: object) -> bool:
    """Whether a name is that of a user's own rating, such as Book-Rating. An item's average is not."""
    return bool(re.fullmatch(r"(?!.*(av[eg]|mean|num|total|content|age|imdb)).*(rating|stars)(value)?", plain(name)))
