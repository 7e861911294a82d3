"""Typed tables: Parquet, Feather, and any stream of Arrow batches.

A folder of Parquet files is read as ``pyarrow.dataset`` finds it: names that start with ``_`` or
``.`` are skipped, and folders like ``day=3`` are columns. Delta, Iceberg and Hudi tables are
refused. So is a file with Polars' ``Int128``, which is read only from a frame.
"""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute

from pseudocount.errors import InputError
from pseudocount.io import limits
from pseudocount.io.batch import Batch
from pseudocount.io.frames import as_column
from pseudocount.io.notation import Notation
from pseudocount.io.options import ReadOptions, Wanted
from pseudocount.io.parts import Part
from pseudocount.io.streams import BLOCK_BYTES

_MOST_ROWS, _MOST_BYTES = 2**17, 3 * BLOCK_BYTES
"""In a batch. A typed cell takes about three times the bytes that it does as text."""
_INT128 = re.compile("more than 64 bits|_pl[iu]128")
"""How Arrow's errors speak of Polars' widest integers."""


def read_arrow(
    schema: pa.Schema,
    batches: Iterable[pa.RecordBatch],
    part: Part,
    wanted: Wanted,
    options: ReadOptions,
) -> Iterator[Batch]:
    """The batches need hold only the wanted columns. The part's `keys` each add one."""
    chosen, notation, row = _chosen(schema, part, wanted), Notation(options.decimal), part.first_row
    for whole in batches:
        size = min(_MOST_BYTES * len(whole) // max(whole.nbytes, 1) + 1, _MOST_ROWS)
        for table in (whole.slice(start, size) for start in range(0, len(whole), size)):
            columns = {
                name: as_column(table.column(key), schema.field(key))
                if key in schema.names
                else pa.repeat(pa.scalar(part.keys[key], pa.string()), len(table))
                for name, key in chosen.items()
            }
            for name, column in columns.items():
                _check_calendar(column, name, part.name)
                column.validate(full=True)
            known = [key for name, key in chosen.items() if not wanted.only_browses(name)]
            everything = functools.partial(_every_column, table, known)
            yield Batch(part.name, columns, row + np.arange(len(table)), notation, everything)
            row += len(table)


def read_parquet(
    stream: IO[bytes], part: Part, wanted: Wanted, options: ReadOptions
) -> Iterator[Batch]:
    import pyarrow.parquet

    with _damage(stream, part, "Parquet"):
        # In nanoseconds, the 9999-12-31 that warehouses write for "no end" would wrap to 1816.
        file = pyarrow.parquet.ParquetFile(
            stream, buffer_size=BLOCK_BYTES, pre_buffer=False, coerce_int96_timestamp_unit="us"
        )
        schema, rows = file.schema_arrow, file.metadata.num_rows
        needed = set(_chosen(schema, part, wanted).values())
        searched = wanted.amounts and rows <= limits.SEARCHED_ROWS
        names = [name for name in schema.names if searched or name in needed]
        groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
        row_bytes = sum(group.total_byte_size for group in groups) // max(rows, 1)
        size = min(_MOST_BYTES // (row_bytes + 1) + 1, _MOST_ROWS)
        batches = file.iter_batches(size, part.row_groups, names, use_threads=False)
        yield from read_arrow(schema, batches, part, wanted, options)


def read_feather(
    stream: IO[bytes], part: Part, wanted: Wanted, options: ReadOptions
) -> Iterator[Batch]:
    with _damage(stream, part, "Feather"):
        file = pa.ipc.open_file(stream)
        batches = map(file.get_batch, range(file.num_record_batches))
        yield from read_arrow(file.schema, batches, part, wanted, options)


def read_stream(data: Any, name: str, wanted: Wanted, options: ReadOptions) -> Iterator[Batch]:
    """Any object with ``__arrow_c_stream__``."""
    try:
        reader = pa.RecordBatchReader.from_stream(data)
    except pa.ArrowInvalid as error:
        raise _unsupported(name, error) from error
    with reader:
        batches = read_arrow(reader.schema, reader, Part(name), wanted, options)
        # DuckDB keeps no zone with a time, and labels each with that of the machine.
        yield from map(_in_utc, batches) if "duckdb" in type(data).__module__ else batches


def _in_utc(batch: Batch) -> Batch:
    for name, column in batch.columns.items():
        if getattr(column.type, "tz", None):
            batch = batch.with_column(name, column.cast(pa.timestamp(column.type.unit, "UTC")))
    return batch


def _chosen(schema: pa.Schema, part: Part, wanted: Wanted) -> dict[str, str]:
    names = [name for name in schema.names if not name.startswith("__index_level_")]
    names += [name for name in part.keys if name not in names]
    return {name: names[at] for name, at in wanted.locate(names, part.name).items()}


def _check_calendar(column: pa.Array, name: str, source: str) -> None:
    """A database's ``infinity`` arrives as a huge number, and must not pass for a moment."""
    kind = column.type
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind) or pa.types.is_time(kind):
        if getattr(kind, "unit", "") == "ns":
            return  # every such number is within three centuries of 1970
        try:
            plain = column.cast(pa.timestamp(kind.unit)) if pa.types.is_timestamp(kind) else column
            plain.validate(full=True)
            pyarrow.compute.min_max(plain).as_py()
        except (OverflowError, ValueError) as error:
            raise InputError(
                f"{source}: column {name!r}, of type {kind}, has a value that no calendar or clock "
                "has, such as infinity. Leave out those rows, or cast the column to text."
            ) from error


def _unsupported(source: str, error: Exception, columns: Sequence[str] = ()) -> InputError:
    if _INT128.search(str(error)):
        named = f" ({', '.join(map(repr, columns))})" if columns else ""
        return InputError(
            f"{source} has a column of type Int128{named}, which Arrow cannot read. Cast it to "
            "Int64 or Decimal where it is written, or give Python the Polars frame."
        )
    return InputError(f"{source} has a type or an encoding that Arrow cannot read ({error}).")


def _int128_columns(stream: IO[bytes], kind: str) -> list[str]:
    """Arrow cannot even list such a file's columns. Polars, which writes them, can if installed."""
    try:
        import polars
    except ImportError:
        return []
    stream.seek(0)
    schema = (polars.read_parquet_schema if kind == "Parquet" else polars.read_ipc_schema)(stream)
    return [name for name, dtype in schema.items() if str(dtype).endswith("Int128")]


def _every_column(table: pa.RecordBatch, known: list[str]) -> list[pa.Array]:
    pairs = zip(table.columns, table.schema, strict=True)
    return [as_column(column, field) for column, field in pairs if field.name not in known]


@contextmanager
def _damage(stream: IO[bytes], part: Part, name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except pa.ArrowNotImplementedError as error:
        columns = _int128_columns(stream, name) if _INT128.search(str(error)) else []
        raise _unsupported(part.name, error, columns) from error
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{part.name} is a damaged or cut-short {name} file ({error}).") from error
