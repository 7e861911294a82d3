"""Regression on counts, which `curve` and `rates` share."""
