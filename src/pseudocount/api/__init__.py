"""A function for each command, whose keywords are its flags.

The command reads these signatures and docstrings to make its flags and help. So that ``--help`` is
quick, each function imports what it needs when it is called.
"""
