"""Figures. Each is drawn from tidy results, without pyplot and its global state."""
