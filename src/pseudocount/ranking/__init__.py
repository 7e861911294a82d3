"""Many groups, shrunk towards each other and ranked."""
