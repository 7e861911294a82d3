"""From a table of assignments and a log of events to each user's metrics.

`assignments` keeps a row a user, `events` shows the log to DuckDB, and `activity` says which times
it covers. `join` streams the joined rows into the `totals` of each of the `measures`. `study` hands
those to `experiments.tallies`, after a `review`.
"""
