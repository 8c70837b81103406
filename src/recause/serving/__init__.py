"""The fitted recommender and planner that users hold, save and serve."""
