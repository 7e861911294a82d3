"""Answers built on the models: rankings, comparisons, model choice and Monte Carlo."""
