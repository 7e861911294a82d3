"""The DNA classifier, which keeps a scorer of its own."""
