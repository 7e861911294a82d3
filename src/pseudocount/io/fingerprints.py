"""A 64-bit key for each cell, so that equal cells can be found without a table of their texts."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from numpy.typing import NDArray

from pseudocount.io.spelling import is_text, spelled

Keys = NDArray[np.int64]

BLANK = np.int64(-(2**63))
"""The key of an empty cell."""

_ODD = np.uint64(0x9E3779B97F4A7C15)
_FIRST_BYTES = np.array([2 ** (8 * size) - 1 for size in range(9)], np.uint64)
"""Masks that keep so many bytes."""
_READ_BYTES = 128
"""Of a longer text, only its length counts beyond these."""


def fingerprints(column: pa.Array) -> Keys:
    """A whole number is its own key, however it is stored. Any other cell has a hash of its text.

    >>> fingerprints(pa.array(["7", "12"])).tolist(), fingerprints(pa.array([7.0])).tolist()
    ([7, 12], [7])
    """
    if is_text(column) and arrow.min(arrow.binary_length(column)).as_py() == 0:
        column = arrow.if_else(arrow.equal(column, ""), None, column)
    with suppress(pa.ArrowException):
        column[:64].cast(pa.int64())  # a cast that fails takes as long as one that works
        return np.asarray(column.cast(pa.int64()).fill_null(BLANK))
    return hashes(column if is_text(column) else spelled(column))


def hashes(texts: pa.Array) -> Keys:
    """Of the bytes, eight at a time."""
    texts = texts.cast(pa.large_string()).fill_null("")
    _, offsets, content = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    used = np.frombuffer(content or b"", np.uint8)[bounds[0] : bounds[-1]]
    data = np.append(used, np.zeros(_READ_BYTES + 8, np.uint8))
    eight_from = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
    starts, lengths = bounds[:-1] - bounds[0], np.diff(bounds)
    keys, shortest = scrambled(lengths), lengths.min(initial=_READ_BYTES)
    for at in range(0, min(lengths.max(initial=0), _READ_BYTES), 8):
        word = eight_from[at:][starts]
        if shortest < at + 8:
            word &= _FIRST_BYTES[(lengths - at).clip(0, 8)]
        keys += scrambled(word) * np.uint64(2 * at + 1)
    return np.where(lengths > 0, keys.view(np.int64), BLANK)


def scrambled(keys: NDArray[np.integer]) -> NDArray[np.uint64]:
    """One to one, and in an order that has nothing to do with that of the keys."""
    mixed = keys.view(np.uint64) * _ODD
    mixed ^= mixed >> np.uint64(32)
    mixed *= _ODD
    return mixed


def paired(first: Keys, second: Keys) -> Keys:
    """One key for the two, which is blank if either is."""
    both = scrambled(first).view(np.int64) + second
    return np.where((first == BLANK) | (second == BLANK), BLANK, both)
