"""A file for each command: which function it calls, and how the result is printed."""
