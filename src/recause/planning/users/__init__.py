"""Models of what a user gets from an item, fitted on the log."""
