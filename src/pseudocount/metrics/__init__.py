"""A kind of data a file: its columns, stats, posterior and evidence."""
