"""The table classifier."""
