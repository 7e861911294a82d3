"""Flags in, results out: a file for each command, and no statistics."""
