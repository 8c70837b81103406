"""The column names of a log's tables."""

# A log's rows. USER and ITEM hold our indices, that is, row numbers of the vocabularies.
USER = "user"
ITEM = "item"
CLICK = "click"
REWARD = "reward"  # a rating or a watch ratio
TIME = "time"  # seconds since 1970; NaN where unknown
ORDER = "order"  # optional: the row's place among its user's, for a log without times
WEIGHT = "weight"  # optional: how much a click counts. It is 0 for a row that is no click, and negative for a dislike.

# The vocabularies.
ID = "id"  # as the source gives it
TAGS = "tags"  # a list of strings, which may be empty
TRAITS = "traits"  # optional: more such strings, which describe it but do not make two items alike in a session
PLAYABLE = "playable"  # optional: whether the environment has true rewards for it

SCHEMA = {USER: "int32", ITEM: "int32", CLICK: "bool", REWARD: "float32", TIME: "float64"}
OPTIONAL_SCHEMA = {ORDER: "float64", WEIGHT: "float32"}
