"""The column names of a log's tables."""

# A log's rows. USER and ITEM hold our indices, that is, row numbers of the vocabularies.
USER = "user"
ITEM = "item"
CLICK = "click"
REWARD = "reward"  # a rating or a watch ratio
TIME = "time"  # seconds since 1970; NaN where unknown

# The vocabularies.
ID = "id"  # as the source gives it
TAGS = "tags"  # a list of strings, which may be empty
TRAITS = "traits"  # optional: more such strings, which describe it but do not make two items alike in a session
PLAYABLE = "playable"  # optional: whether the environment has true rewards for it

SCHEMA = {USER: "int32", ITEM: "int32", CLICK: "bool", REWARD: "float32", TIME: "float64"}
