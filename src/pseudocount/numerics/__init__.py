"""Stable special functions and quadrature."""
