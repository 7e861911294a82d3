"""Speed, memory and accuracy, each beside its peers. Run ``python -m benchmarks --help``."""
