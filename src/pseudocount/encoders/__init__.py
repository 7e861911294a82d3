"""Sentence encoders: finding one, and running it."""
