"""How much one input may hold. Each limit is far above real use, and is there to fail quickly."""

ROW_BYTES = 64 * 2**20
COLUMNS = 20_000
SHEET_CELLS = 50_000_000
HELD_BYTES = 4 * 2**30
"""Of data that cannot be streamed, and are held whole."""
SEARCHED_ROWS = 50_000
"""Up to this size, every column of a typed table is searched for words like "Total"."""
