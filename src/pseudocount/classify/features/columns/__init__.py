"""The block for columns of numbers and categories."""
