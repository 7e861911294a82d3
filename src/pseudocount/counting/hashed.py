"""A fixed table from strings to ids, which keeps only a 64-bit key of each string.

A key is `vocabulary.content_hashes`, sealed. A slot holds the key's low bits and the id, and its
high bits say which slot to try first. So a look-up reads one place in memory, and no string.
"""

from typing import Any, Self

import numpy as np
import pyarrow as pa

from pseudocount import scorer
from pseudocount.counting.compiler import inlined, kernel, u
from pseudocount.counting.machine import load8, prefetch
from pseudocount.counting.spans import Bytes, Ids, Ints, Spans
from pseudocount.counting.vocabulary import Words64

_ODD = tuple(map(u, scorer.ODD))
_MASKS = np.array([2 ** (8 * size) - 1 for size in range(9)], np.uint64)
_GROUP = 256
"""Strings looked up together, so that their cache misses overlap."""


class HashedTerms:
    """Term `i` has ``keys[i]``.

    >>> terms = HashedTerms.of(pa.array(["lamb", "little"]))
    >>> terms.find(Spans.of(pa.array(["little", "big"]))).tolist()
    [1, -1]
    """

    def __init__(self, keys: Words64) -> None:
        self.keys = keys
        self._id_bits = max(len(keys).bit_length(), 1)
        self._slots: Words64 = np.zeros(2 << self._id_bits, np.uint64)
        _fill(keys, u(self._id_bits), self._slots)

    @classmethod
    def of(cls, strings: pa.Array) -> Self:
        return cls(keys_of(strings))

    def __len__(self) -> int:
        return len(self.keys)

    def find(self, spans: Spans) -> Ids:
        """Each string's id, or −1."""
        ids = np.empty(len(spans.starts), np.int32)
        _find(*spans, self._slots, u(self._id_bits), np.empty(_GROUP, np.uint64), ids)
        return ids


def keys_of(strings: pa.Array) -> Words64:
    _keys(*Spans.of(strings), keys := np.empty(len(strings), np.uint64))
    return keys


@inlined
def _mix(state: Any, chunk: Any) -> np.uint64:
    state = (state ^ chunk) * _ODD[0]
    return u((state ^ (state >> u(32))) * _ODD[1])


@inlined
def _key(data: Bytes, start: Any, stop: Any) -> np.uint64:
    state = _mix(_ODD[2], u(stop - start))
    while start < stop:
        state = _mix(state, load8(data, start) & _MASKS[u(min(stop - start, 8))])
        start = start + 8
    state = _mix(state, state >> u(29))
    return u(_mix(state, state >> u(29)) + state)


@kernel
def _keys(data: Bytes, starts: Ints, stops: Ints, keys: Words64) -> None:
    for at in range(len(keys)):
        keys[at] = _key(data, starts[at], stops[at])


@kernel
def _fill(keys: Words64, bits: Any, slots: Words64) -> None:
    for at in range(len(keys)):
        prefetch(slots, keys[min(at + 16, len(keys) - 1)] >> (u(63) - bits))
        place = keys[at] >> (u(63) - bits)
        while slots[place]:
            place = (place + u(1)) & u(len(slots) - 1)
        slots[place] = keys[at] << bits | u(at + 1)


@kernel
def _find(
    data: Bytes, starts: Ints, stops: Ints, slots: Words64, bits: Any, keys: Words64, ids: Ids
) -> None:
    id_mask = (u(1) << bits) - u(1)
    for base in range(0, len(starts), _GROUP):
        group = min(_GROUP, len(starts) - base)
        for j in range(group):
            key = _key(data, starts[u(base + j)], stops[u(base + j)])
            keys[u(j)] = key
            prefetch(slots, key >> (u(63) - bits))
        for j in range(group):
            tag = keys[u(j)] << bits
            place = keys[u(j)] >> (u(63) - bits)
            while slots[place] and slots[place] ^ tag > id_mask:
                place = (place + u(1)) & u(len(slots) - 1)
            ids[u(base + j)] = np.int64(slots[place] & id_mask) - 1
