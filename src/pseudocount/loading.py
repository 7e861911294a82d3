"""Open a model file as whichever kind it holds."""
