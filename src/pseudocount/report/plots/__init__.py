"""Figures. These need the ``plot`` extra."""
