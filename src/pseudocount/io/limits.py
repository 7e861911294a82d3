"""How much one input may hold. Each limit is far above real use, and is there to fail quickly."""

ROW_BYTES = 64 * 2**20
COLUMNS = 20_000
