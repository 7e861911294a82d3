"""The DNA classifier."""
