"""The fitted recommender that users hold."""
