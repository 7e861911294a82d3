"""A growing table from byte strings to consecutive ids.

A slot holds the top half of a string's hash, and its id. The id leads to a record of the string's
first sixteen bytes, its length, and where the rest is kept. Every match is confirmed byte for
byte, so two strings are never confused.
"""

from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pseudocount.counting.compiler import inlined, kernel, u
from pseudocount.counting.machine import load8, prefetch
from pseudocount.counting.spans import PADDING, Bytes, Ids, Ints, Spans, binary_array

Words64 = NDArray[np.uint64]

_INLINE = 16
"""The first bytes of a term, which its record holds itself."""
_LENGTH_BITS = 28
"""Of a record's last word, those that hold the term's length."""
_LENGTH = u(2**_LENGTH_BITS - 1)
_LOW = u(2**32 - 1)
_MASKS = np.array([2 ** (8 * max(size, 0)) - 1 for size in range(-8, 9)], np.uint64)
_ODD = (u(0x9E3779B97F4A7C15), u(0xC2B2AE3D27D4EB4F), u(0xD6E8FEB86659FD93))
"""Odd multipliers that mix a hash."""
_GROUP = 256
"""Strings looked up together, so that their cache misses overlap."""


class Vocabulary:
    """Distinct strings, numbered in order of arrival. Threads may `find` at once, but not `add`.

    >>> terms = Vocabulary.of(pa.array(["lamb", "little", "lamb"]))
    >>> terms.find(Spans.of(pa.array(["little", "big"]))).tolist()
    [1, -1]
    """

    def __init__(self) -> None:
        self._slots: Words64 = np.zeros(2**13, np.uint64)
        self._records: Words64 = np.empty(0, np.uint64)
        self._tails: Bytes = np.empty(PADDING, np.uint8)
        self._size = self._tail_bytes = 0

    @classmethod
    def of(cls, strings: pa.Array) -> Self:
        vocabulary = cls()
        vocabulary.add(Spans.of(strings))
        return vocabulary

    def __len__(self) -> int:
        return self._size

    def __reduce__(self) -> tuple[Any, ...]:
        return Vocabulary.of, (self.strings(),)

    def copy(self) -> Self:
        twin = type(self)()
        twin._slots = self._slots.copy()
        twin._tails = self._tails.copy()
        twin._records = self._records[: 3 * self._size].copy()
        twin._size = self._size
        twin._tail_bytes = self._tail_bytes
        return twin

    def find(self, spans: Spans) -> Ids:
        """Each string's id, or −1."""
        ids = np.empty(len(spans.starts), np.int32)
        _look_up(*spans, self._slots, self._records, self._tails, 0, 0, False, ids, _scratch())
        return ids

    def add(self, spans: Spans) -> Ids:
        """Each string's id, a new one if need be."""
        data, starts, stops = spans
        ids = np.empty(len(starts), np.int32)
        done = 0
        if len(ids) and not len(self._records):
            self._make_room(0)
        while True:
            tables = self._slots, self._records, self._tails
            rest = data, starts[done:], stops[done:]
            added, self._size, self._tail_bytes = _look_up(
                *rest, *tables, self._size, self._tail_bytes, True, ids[done:], _scratch()
            )
            done += added
            if done == len(ids):
                return ids
            self._make_room(int(stops[done] - starts[done]))

    def strings(self, ids: NDArray[Any] | None = None) -> pa.Array:
        """The strings with these ids, or all of them, as Arrow binary."""
        records = self._records[: 3 * self._size].reshape(-1, 3)
        records = records if ids is None else records.take(ids, axis=0)
        offsets = np.zeros(len(records) + 1, np.int64)
        np.cumsum((records[:, 2] & _LENGTH).view(np.int64), out=offsets[1:])
        data = np.empty(offsets[-1], np.uint8)
        _spell(records, records.view(np.uint8), self._tails, offsets, data)
        return binary_array(data, offsets)

    def _make_room(self, length: int) -> None:
        if 3 * self._size == len(self._records):
            if 2 * self._size >= len(self._slots):
                slots = np.zeros(2 * len(self._slots), np.uint64)
                _rehash(self._slots, np.empty(self._size + 1, np.uint64), slots)
                self._slots = slots
            self._records = _extended(self._records, 3 * len(self._slots) // 2)
        if (needed := self._tail_bytes + length + PADDING) > len(self._tails):
            self._tails = _extended(self._tails, 2 * needed)


def _scratch() -> Words64:
    return np.empty((3, _GROUP), np.uint64)


def _extended(array: NDArray[Any], size: int) -> NDArray[Any]:
    longer = np.empty(size, array.dtype)
    longer[: len(array)] = array
    return longer


def content_hashes(spans: Spans) -> Words64:
    """A 64-bit hash of each string. Saved samples are ordered by it, so it must never change."""
    _content_hashes(*spans, hashes := np.empty(len(spans.starts), np.uint64))
    return hashes


@inlined
def _chunk(data: Bytes, start: Any, stop: Any) -> np.uint64:
    """Up to eight bytes from `start`, with zeros in place of those from `stop` on."""
    return u(load8(data, start) & _MASKS[min(u(stop - start + 8), u(16))])


@inlined
def _mix(state: Any, chunk: Any) -> np.uint64:
    state = (state ^ chunk) * _ODD[0]
    return u((state ^ (state >> u(32))) * _ODD[1])


@kernel
def _content_hashes(data: Bytes, starts: Ints, stops: Ints, hashes: Words64) -> None:
    for i in range(len(starts)):
        state = _mix(_ODD[2], u(stops[i] - starts[i]))
        for at in range(starts[i], stops[i], 8):
            state = _mix(state, _chunk(data, at, stops[i]))
        hashes[i] = _mix(state, state >> u(29))


@inlined
def _home(tag: Any, slots: Words64) -> np.uint64:
    """The first slot to try for the top 32 bits of a hash."""
    return u((tag * u(len(slots))) >> u(32))


@kernel
def _look_up(
    data: Bytes,
    starts: Ints,
    stops: Ints,
    slots: Words64,
    records: Words64,
    tails: Bytes,
    size: int,
    tail_bytes: int,
    grow: bool,
    ids: Ids,
    scratch: Words64,
) -> tuple[int, int, int]:
    """Fill `ids` until a new string has no room. Returns how far it got, and the new sizes."""
    firsts, seconds, tags = scratch[0], scratch[1], scratch[2]
    last_slot = u(len(slots) - 1)
    for base in range(0, len(starts), _GROUP):
        group = min(_GROUP, len(starts) - base)
        for j in range(group):
            start = starts[u(base + j)]
            stop = stops[u(base + j)]
            first = _chunk(data, start, stop)
            second = _chunk(data, start + 8, stop)
            state = _mix(second * _ODD[2], first)
            at = start + _INLINE
            while at < stop:
                state = _mix(state >> u(7), _chunk(data, at, stop))
                at = at + 8
            firsts[u(j)], seconds[u(j)], tags[u(j)] = first, second, state >> u(32)
            prefetch(slots, _home(state >> u(32), slots))
        for j in range(group):
            record = u(3) * (slots[_home(tags[u(j)], slots)] & _LOW)
            prefetch(records, record - u(3))
            prefetch(records, record - u(1))
        for j in range(group):
            start = starts[u(base + j)]
            stop = stops[u(base + j)]
            first = firsts[u(j)]
            second = seconds[u(j)]
            tag = tags[u(j)]
            place = _home(tag, slots)
            found = -1
            while slots[place]:
                if slots[place] >> u(32) == tag:
                    candidate = (slots[place] & _LOW) - u(1)
                    record = u(3) * candidate
                    extent = records[record + u(2)]
                    differs = (records[record] ^ first) | (records[record + u(1)] ^ second)
                    differs |= (extent & _LENGTH) ^ u(stop - start)
                    if stop - start > _INLINE and not differs:
                        shift = np.int64(extent >> u(_LENGTH_BITS)) - start - _INLINE
                        for at in range(start + _INLINE, stop, 8):
                            differs |= _chunk(data, at, stop) ^ _chunk(
                                tails, at + shift, stop + shift
                            )
                    if not differs:
                        found = int(np.int64(candidate))
                        break
                place = (place + u(1)) & last_slot
            if found < 0 and grow:
                if 3 * size == len(records) or tail_bytes + stop - start + PADDING > len(tails):
                    return base + j, size, tail_bytes
                records[3 * size], records[3 * size + 1] = first, second
                records[3 * size + 2] = u(tail_bytes << _LENGTH_BITS | (stop - start))
                for at in range(start + _INLINE, stop):
                    tails[tail_bytes] = data[at]
                    tail_bytes += 1
                found = size
                size = size + 1
                slots[place] = tag << u(32) | u(size)
            ids[u(base + j)] = found
    return len(starts), size, tail_bytes


@kernel
def _rehash(old: Words64, by_id: Words64, slots: Words64) -> None:
    """The commonest strings came first, so going by id leaves them in the first slot tried."""
    for slot in old:
        by_id[slot & _LOW] = slot
    for at in range(1, len(by_id)):
        prefetch(slots, _home(by_id[min(at + 16, len(by_id) - 1)] >> u(32), slots))
        place = _home(by_id[at] >> u(32), slots)
        while slots[place]:
            place = (place + u(1)) & u(len(slots) - 1)
        slots[place] = by_id[at]


@kernel
def _spell(records: Words64, heads: Bytes, tails: Bytes, offsets: Ints, data: Bytes) -> None:
    for i in range(len(records)):
        start = offsets[i]
        length = offsets[i + 1] - offsets[i]
        for j in range(min(length, _INLINE)):
            data[u(start + j)] = heads[i, u(j)]
        tail = np.int64(records[i, 2] >> u(_LENGTH_BITS)) - _INLINE
        for j in range(_INLINE, length):
            data[u(start + j)] = tails[u(tail + j)]
