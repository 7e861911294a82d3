"""How complex a curve the points support."""
