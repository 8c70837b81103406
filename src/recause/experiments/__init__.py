"""Comparisons of models: cross-fitting, the leaderboard and the studies."""
