"""The block for a column of texts."""
