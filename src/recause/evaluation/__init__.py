"""Metrics, intervals, and the search that chooses settings fairly."""
