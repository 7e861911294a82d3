"""Immutable, broadcasting distributions with intervals."""
