"""Feature blocks: each counts one kind of input, and gives views of its evidence."""
