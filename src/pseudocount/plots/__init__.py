"""Figures and reports. These need the ``plot`` extra."""
