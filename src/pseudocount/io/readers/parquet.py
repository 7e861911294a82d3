"""Parquet files."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from pseudocount.errors import InputError
from pseudocount.io.batch import Batch, Notation
from pseudocount.io.frames import as_column
from pseudocount.io.options import ReadOptions, Wanted
from pseudocount.io.streams import BLOCK_BYTES


def read_parquet(
    stream: IO[bytes], source: str, wanted: Wanted, options: ReadOptions
) -> Iterator[Batch]:
    """The file's rows. Folders named ``column=value`` above it each add a column."""
    folders = [part.partition("=") for part in Path(source).parts[:-1]]
    implied = {name: unquote(value) for name, equals, value in folders if equals}
    notation = Notation(options.decimal)
    try:
        file = pyarrow.parquet.ParquetFile(stream, buffer_size=BLOCK_BYTES, pre_buffer=False)
        stored = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        names = list(dict.fromkeys([*stored, *implied]))
        chosen = {name: names[at] for name, at in wanted.locate(names, source).items()}
        groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
        row_bytes = sum(group.total_byte_size for group in groups) // max(file.metadata.num_rows, 1)
        size = min(BLOCK_BYTES // (row_bytes + 1) + 1, 2**16)
        row = 1
        needed = [name for name in stored if name in chosen.values()]
        for table in file.iter_batches(size, columns=needed, use_threads=False):
            columns = {
                name: as_column(table[key])
                if key in needed
                else pa.repeat(implied[key], len(table))
                for name, key in chosen.items()
            }
            for column in columns.values():
                column.validate(full=True)
            yield Batch(source, columns, row + np.arange(len(table)), notation)
            row += len(table)
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{source} is a damaged or cut-short Parquet file ({error}).") from error
