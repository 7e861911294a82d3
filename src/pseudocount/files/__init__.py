"""Bytes to Arrow batches, and arrays to model files."""
