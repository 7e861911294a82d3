"""Which arm is best, by how much, and what to do about it."""
