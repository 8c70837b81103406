"""Logs, their readers, generated worlds and splits."""
