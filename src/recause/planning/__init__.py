"""CIRS: a causal user model, the environments, and policies that plan a session."""
