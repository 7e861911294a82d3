"""Any source to Arrow batches, and arrays to model files."""
