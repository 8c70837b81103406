"""A user's own log, from files or DataFrames."""
