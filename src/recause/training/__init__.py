"""From a log to a recommender: `recause.fit`."""
