"""Questions put to models and distributions, for library users."""
