"""Strings as stretches of one byte buffer, which is how kernels take them."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]
Ids = NDArray[np.int32]

PADDING = 16
"""Spare bytes after the last span, so that a kernel may read sixteen at a time."""


class Spans(NamedTuple):
    """String `i` is ``data[starts[i]:stops[i]]``. Spans may overlap."""

    data: Bytes
    starts: Ints
    stops: Ints

    @classmethod
    def of(cls, strings: pa.Array) -> Self:
        data, offsets = buffers(strings)
        return cls(np.concatenate([data, np.zeros(PADDING, np.uint8)]), offsets[:-1], offsets[1:])


def buffers(strings: pa.Array) -> tuple[Bytes, Ints]:
    """The bytes of an Arrow string or binary array, not copied, and offsets from 0 into them."""
    if strings.null_count:
        strings = strings.fill_null("")
    _, offsets, data = strings.buffers()
    large = strings.type in (pa.large_string(), pa.large_binary())
    bounds = np.frombuffer(offsets, np.int64 if large else np.int32)
    bounds = bounds[strings.offset : strings.offset + len(strings) + 1].astype(np.int64)
    raw = np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]
    raw.flags.writeable = False  # Numba compiles writable and read-only arrays apart
    return raw, bounds - bounds[0]


def binary_array(data: Bytes, offsets: Ints) -> pa.Array:
    """The inverse of `buffers`."""
    parts = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, parts)
