"""Vectors as a feature block: a user's own, or a sentence encoder's."""
