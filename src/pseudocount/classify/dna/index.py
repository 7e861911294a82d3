"""Each word's weight in each taxon, arranged so that a read is scored against all taxa at once.

A word held by a share f of a taxon's sequences weighs log(1 + √f / background). The root is there
because a read needs only one close relative in a taxon, however large the taxon is. Weights are
whole 64ths of a nat, so sums are exact and the same in any order.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pseudocount.classify.dna.profiles import Profiles
from pseudocount.counting.compiler import inlined, kernel, u
from pseudocount.counting.machine import prefetch
from pseudocount.counting.spans import Bytes, Ids, Ints
from pseudocount.counting.threads import in_threads

STEPS_PER_NAT = 64
"""Weights are rounded to whole steps, so that each fits in a byte."""
_BACKGROUND = 0.02
"""A word's weight is ln(1 + √share / this), for the share of a taxon's sequences that have it."""
_CROWDED = 1 / 16
"""A word in more than this share of the taxa is quicker to add as a full row."""
_FULL_ROW_BYTES = 2**28
"""The memory for the commonest words, which are stored with a weight for every taxon."""


def word_weights(counts: Any, sequences: Any) -> Bytes:
    shares = np.maximum(counts, 0) / np.maximum(sequences, 1)
    return np.asarray(np.rint(STEPS_PER_NAT * np.log1p(np.sqrt(shares) / _BACKGROUND)), np.uint8)


FULL_WEIGHT = int(word_weights(1, 1))
"""Of a word that all of a taxon's sequences have."""


@dataclass(frozen=True)
class Index:
    """Word `w` has the row ``full[rows[w]]``, or if that is −1 the `cells` from ``starts[w]``."""

    rows: Ids
    full: Bytes
    starts: Ints
    cells: NDArray[np.uint32]
    """A taxon in the upper 24 bits, and a weight in the lower 8."""
    lone: Bytes
    """For each taxon, the weight of a word that just one of its sequences has."""
    familiarity: NDArray[np.float32]
    """For each word, the log likelihood ratio of the reference's gene against random DNA.

    A word of a taxon that is new is taken to be drawn from the known taxa's words or at random,
    with equal chances.
    """

    @classmethod
    def of(cls, profiles: Profiles, sequences: Ints, k: int) -> Self:
        taxa = len(sequences)
        spread = np.zeros(4**k, np.int64)
        for _, words, _ in profiles.blocks():
            np.add.at(spread, words, 1)
        familiarity = np.log((1 + spread / max(spread.mean(), 1e-9)) / 2, dtype=np.float32)
        crowded = np.flatnonzero(spread > max(_CROWDED * taxa, 8))
        crowded = crowded[np.argsort(-spread[crowded])[: _FULL_ROW_BYTES // taxa]]
        rows = np.full(4**k, -1, np.int32)
        rows[crowded] = np.arange(len(crowded))
        spread[crowded] = 0
        starts = np.concatenate([[0, 0], np.cumsum(spread)])
        full = np.zeros((len(crowded), taxa), np.uint8)
        cells = np.empty(starts[-1], np.uint32)

        def weighed(block: tuple[Ints, Ints, Ints]) -> tuple[Ints, Ints, Bytes]:
            owners, words, counts = block
            return owners, words, word_weights(counts, sequences[owners])

        for block in in_threads(weighed, profiles.blocks(), ahead=3):
            _file(*block, rows, full, starts[1:], cells)
        return cls(rows, full, starts[:-1], cells, word_weights(1, sequences), familiarity)

    def totals(self, offsets: Ints, words: Ids) -> Ids:
        """Reads × taxa: the summed weights of each read's words."""
        totals = np.zeros((len(offsets) - 1, self.full.shape[1]), np.int32)
        # Sixteen-bit sums fit twice as many to an instruction, and 256 weights cannot overflow one.
        scratch = np.zeros(totals.shape[1], np.uint16), np.zeros(256, np.int32)
        _sum(offsets, words, self.rows, self.full, self.starts, self.cells, *scratch, totals)
        return totals

    def weights(self, offsets: Ints, words: Ids, taxa: Ints) -> Bytes:
        """Words × places: each word's weight in the taxa that its read has at those places."""
        found = np.zeros((len(words), taxa.shape[1]), np.uint8)
        places = np.full(self.full.shape[1], -1, np.int8)
        _look_up(offsets, words, taxa, self.rows, self.full, self.starts, self.cells, places, found)
        return found


@kernel
def _file(
    taxa: Ints,
    words: Ints,
    weights: Bytes,
    rows: Ids,
    full: Bytes,
    ends: Ints,
    cells: NDArray[np.uint32],
) -> None:
    for at in range(len(words)):
        word = u(words[at])
        if rows[word] >= 0:
            full[u(rows[word]), u(taxa[at])] = weights[at]
        else:
            cells[u(ends[word])] = taxa[at] << 8 | weights[at]
            ends[word] += 1


@kernel
def _sum(
    offsets: Ints,
    words: Ids,
    rows: Ids,
    full: Bytes,
    starts: Ints,
    cells: NDArray[np.uint32],
    short: NDArray[np.uint16],
    crowded: Ids,
    totals: Ids,
) -> None:
    last = len(words) - 1
    for read in range(len(totals)):
        for first in range(offsets[read], offsets[read + 1], 256):
            found = 0
            for at in range(first, min(first + 256, offsets[read + 1])):
                prefetch(starts, words[u(min(at + 8, last))])
                prefetch(cells, starts[u(words[u(min(at + 4, last))])])
                word = u(words[u(at)])
                crowded[u(found)] = rows[word]
                found += rows[word] >= 0
                for cell in range(u(starts[word]), u(starts[word + u(1)])):
                    entry = cells[cell]
                    short[entry >> u(8)] += entry & 255
            _add_rows(full, crowded[:found], short)
            total = totals[read]
            for taxon in range(len(short)):
                total[taxon] += short[taxon]
                short[taxon] = 0


@kernel
def _look_up(
    offsets: Ints,
    words: Ids,
    taxa: Ints,
    rows: Ids,
    full: Bytes,
    starts: Ints,
    cells: NDArray[np.uint32],
    places: NDArray[np.int8],
    found: Bytes,
) -> None:
    last = len(words) - 1
    for read in range(len(taxa)):
        for place in range(taxa.shape[1]):
            places[taxa[read, place]] = place
        for at in range(offsets[read], offsets[read + 1]):
            prefetch(starts, words[u(min(at + 8, last))])
            prefetch(cells, starts[u(words[u(min(at + 4, last))])])
            word = u(words[u(at)])
            if rows[word] >= 0:
                for place in range(taxa.shape[1]):
                    found[u(at), u(place)] = full[u(rows[word]), u(taxa[u(read), u(place)])]
            for cell in range(u(starts[word]), u(starts[word + u(1)])):
                if places[cells[cell] >> u(8)] >= 0:
                    found[at, places[cells[cell] >> u(8)]] = cells[cell] & 255
        for place in range(taxa.shape[1]):
            places[taxa[read, place]] = -1


@inlined
def _add_rows(full: Bytes, rows: Ids, sums: NDArray[np.uint16]) -> None:
    """Four at a time, so that the sums are read and written a quarter as often."""
    for at in range(3, len(rows), 4):
        a, b, c, d = full[rows[at - 3]], full[rows[at - 2]], full[rows[at - 1]], full[rows[at]]
        for taxon in range(len(sums)):
            sums[taxon] += a[taxon] + b[taxon] + c[taxon] + d[taxon]
    for at in range(len(rows) // 4 * 4, len(rows)):
        a = full[rows[at]]
        for taxon in range(len(sums)):
            sums[taxon] += a[taxon]
