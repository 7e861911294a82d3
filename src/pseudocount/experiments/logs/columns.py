"""Users' ids and times, read alike from both tables."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.io.batch import Batch
from pseudocount.io.dates import DAY, Timestamps
from pseudocount.io.options import Wanted
from pseudocount.io.source import Source

MICROSECONDS_A_DAY = DAY * 1_000_000
"""Times are whole microseconds since 1970 in UTC, so that the ends of a window are exact."""


def timed_batches(source: Source, wanted: Wanted, at: str) -> Iterator[tuple[Batch, pa.Array]]:
    """Each batch with its times, which are null where blank."""
    reader = Timestamps(at, source.options.date_format)
    for batch, seconds in reader.read(source.batches(wanted)):
        cells = batch.columns[at]
        if pa.types.is_timestamp(cells.type):  # nanoseconds are cut, as DuckDB cuts them
            times = cells.cast(pa.timestamp("us", cells.type.tz), safe=False)
        else:
            times = pa.array(np.rint(seconds * 1e6), from_pandas=True)
        yield batch, times.cast(pa.int64(), safe=False)


def dated(moment: int) -> str:
    """
    >>> dated(90 * 10**6)
    '1970-01-01 00:01'
    """
    return str(np.datetime64(moment, "us").astype("datetime64[m]")).replace("T", " ")


def is_whole(kind: pa.DataType) -> bool:
    """Whether every value of this type is a 64-bit integer."""
    return bool(pa.types.is_integer(kind) and kind != pa.uint64())


def ids_of(batch: Batch, name: str) -> pa.Array:
    """Integers if they came as such, which is far quicker, and otherwise labels."""
    cells = batch.columns[name]
    return cells.cast(pa.int64()) if is_whole(cells.type) else batch.labels(name).cast(pa.string())


def as_numbers(ids: pa.Array) -> pa.Array:
    """Null for an id that is no integer. ``007`` is 7, since a column of numbers has no zeros."""
    if ids.type == pa.int64():
        return ids
    digits = arrow.if_else(arrow.match_substring_regex(ids, r"^-?\d{1,30}$"), ids, None)
    wide = digits.cast(pa.decimal128(38))
    fits = arrow.less(arrow.abs(wide), pa.scalar(2**63, wide.type))
    return arrow.if_else(fits, wide, None).cast(pa.int64())
