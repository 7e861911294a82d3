"""The product's audit of its own probabilities. See docs/reference/calibration.md."""
