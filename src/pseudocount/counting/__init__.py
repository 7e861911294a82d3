"""Compiled tokenising, k-mers and sparse counts."""
