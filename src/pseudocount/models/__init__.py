"""Conjugate families, one to a file."""
