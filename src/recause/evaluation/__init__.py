"""Metrics, their intervals, and the protocols that rank held-out rows."""
