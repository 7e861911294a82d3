"""DNA as words of k bases, each a number of 2k bits."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pseudocount.counting.compiler import kernel, u
from pseudocount.counting.spans import PADDING, Bytes, Ids, Ints, Spans, buffers

BASES = "ACGT"
AMBIGUOUS, _GAP, _FOREIGN = 4, 5, 6

_COMPLEMENTS = np.array([3, 2, 1, 0, AMBIGUOUS], np.uint8)
_CODES = np.full(256, _FOREIGN, np.uint8)
for _code, _letters in enumerate(["A", "C", "G", "TU", "RYSWKMBDHVNX?", "-.~ \t\r\n"]):
    _CODES[list((_letters + _letters.lower()).encode())] = _code


class ForeignLetterError(ValueError):
    """Its arguments are the index of the sequence, and the letter."""


class Bases(NamedTuple):
    """Sequences end to end, without gaps: 0 to 3 for A, C, G and T, and 4 for any ambiguity."""

    codes: Bytes
    offsets: Ints

    @classmethod
    def of(cls, sequences: pa.Array) -> "Bases":
        raw, offsets = buffers(sequences)
        codes = np.zeros(len(raw) + PADDING, np.uint8)
        ends = np.zeros(len(offsets), np.int64)
        if (at := _encode(raw, offsets, codes, ends)) >= 0:
            letter = raw[at : at + 4].tobytes().decode(errors="replace")[0]
            raise ForeignLetterError(int(np.searchsorted(offsets, at, side="right")) - 1, letter)
        return cls(codes, ends)

    @classmethod
    def joining(cls, sequences: list[Bytes]) -> "Bases":
        codes = np.concatenate([*sequences, np.zeros(PADDING, np.uint8)])
        return cls(codes, np.cumsum([0, *map(len, sequences)], dtype=np.int64))

    def reverse_complemented(self, which: NDArray[np.bool_]) -> "Bases":
        """With these sequences on the other strand."""
        codes = self.codes.copy()
        for start, stop in zip(self.offsets[:-1][which], self.offsets[1:][which], strict=True):
            codes[start:stop] = _COMPLEMENTS[self.codes[start:stop][::-1]]
        return Bases(codes, self.offsets)

    def spans(self) -> Spans:
        return Spans(self.codes, self.offsets[:-1], self.offsets[1:])

    def words(self, k: int) -> tuple[Ints, Ids]:
        """Where each sequence's words begin, and its distinct words that have no ambiguity."""
        starts = np.zeros(len(self.offsets), np.int64)
        words = np.empty(len(self.codes), np.int32)
        seen = np.zeros(4**k // 8 + 1, np.uint8)
        _distinct_words(self.codes, self.offsets, k, seen, starts, words)
        return starts, words[: starts[-1]]


def reverse_complement(words: Ids, k: int) -> Ids:
    """The same words as the other strand has them.

    >>> spelled(reverse_complement(np.array([0b000110], np.int32), 3), 3)  # ACG
    ['CGT']
    """
    mirrored = np.zeros_like(words)
    for place in range(k):
        mirrored |= (~words >> 2 * place & 3) << 2 * (k - 1 - place)
    return mirrored


def spelled(words: NDArray[Any], k: int) -> list[str]:
    codes = words.astype(np.int64)[:, None] >> 2 * np.arange(k)[::-1] & 3
    return [word.tobytes().decode() for word in np.frombuffer(BASES.encode(), np.uint8)[codes]]


def error_rates(qualities: Bytes, offsets: Ints, k: int) -> NDArray[np.float64]:
    """For each read, the even rate of errors that would spoil as many words as its qualities do.

    Qualities that are all 0 are only placeholders.
    """
    shares = np.ones(len(offsets) - 1)
    _intact(qualities, offsets, k, 1 - 10 ** (-np.maximum(np.arange(256) - 33, 0) / 10), shares)
    return np.asarray(1 - shares ** (1 / k))


def count_words(words: Ids) -> tuple[Ids, Ids]:
    """The distinct words in rising order, and how often each comes."""
    words = np.sort(words)
    counts = np.zeros(len(words), np.int32)
    distinct = _collapse(words, counts)
    return words[:distinct], counts[:distinct]


def merge_counts(first: NDArray[Any], second: NDArray[Any]) -> Ints:
    """Add two lists of (word, count) columns that are sorted by word, dropping any zeros."""
    merged = np.empty((2, first.shape[1] + second.shape[1]), np.int64)
    return merged[:, : _merge(first, second, merged)]


def counts_of(words: Ids, counts: Ints, wanted: Ids) -> Ints:
    """The counts of the `wanted` among rising words, and 0 for those that are absent."""
    found = np.zeros(len(wanted), np.int64)
    _search(words, counts, wanted, found)
    return found


@kernel
def _search(words: Ids, counts: Ints, wanted: Ids, found: Ints) -> None:
    """Binary searches side by side, so that none waits for a branch or for another."""
    size = len(words)
    while size > 1:
        for at in range(len(wanted)):
            found[at] += (words[u(found[at] + size // 2)] <= wanted[at]) * (size // 2)
        size -= size // 2
    for at in range(len(wanted) * size):
        found[at] = counts[u(found[at])] * (words[u(found[at])] == wanted[at])


@kernel
def _encode(raw: Bytes, offsets: Ints, codes: Bytes, ends: Ints) -> int:
    """Returns where the first letter is that is not DNA, or −1."""
    size = 0
    for sequence in range(len(offsets) - 1):
        for at in range(offsets[sequence], offsets[sequence + 1]):
            code = _CODES[raw[u(at)]]
            if code == _FOREIGN:
                return at
            codes[u(size)] = code
            size += code != _GAP
        ends[sequence + 1] = size
    return -1


@kernel
def _distinct_words(
    codes: Bytes, offsets: Ints, k: int, seen: Bytes, starts: Ints, words: Ids
) -> None:
    mask = (1 << 2 * k) - 1
    found = 0
    for sequence in range(len(offsets) - 1):
        word = run = 0
        for at in range(offsets[sequence], offsets[sequence + 1]):
            code = codes[u(at)]
            word = (word << 2 | code & 3) & mask
            run = run + 1 if code < AMBIGUOUS else 0
            if run >= k:
                words[u(found)] = word
                found += ~seen[u(word >> 3)] >> (word & 7) & 1
                seen[u(word >> 3)] |= 1 << (word & 7)
        for at in range(starts[sequence], found):
            seen[u(words[u(at)] >> 3)] = 0
        starts[sequence + 1] = found


@kernel
def _collapse(words: Ids, counts: Ids) -> int:
    """Move one of each run of equal words to the front. Returns how many runs there were."""
    last = previous = -1
    for word in words:
        last += word != previous
        words[u(last)] = previous = word
        counts[u(last)] += 1
    return last + 1


@kernel
def _merge(first: Ints, second: Ints, merged: Ints) -> int:
    i = j = size = 0
    while i < first.shape[1] or j < second.shape[1]:
        left = first[0, i] if i < first.shape[1] else 2**62
        right = second[0, j] if j < second.shape[1] else 2**62
        count = 0
        if left <= right:
            count = first[1, i]
            i = i + 1
        if right <= left:
            count, j = count + second[1, j], j + 1
        merged[0, size] = min(left, right)
        merged[1, size] = count
        size += count != 0
    return size


@kernel
def _intact(
    qualities: Bytes, offsets: Ints, k: int, right: NDArray[Any], shares: NDArray[Any]
) -> None:
    for read in range(len(shares)):
        total = 0.0
        for at in range(offsets[read], offsets[read + 1] - k + 1):
            word = 1.0
            for place in range(k):
                word *= right[qualities[u(at + place)]]
            total += word
        if total:
            shares[read] = total / (offsets[read + 1] - offsets[read] - k + 1)
