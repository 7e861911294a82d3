"""Naive Bayes for text, tables and sequences, on one scoring and blending core."""
