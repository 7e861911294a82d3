"""How well a read matches each taxon, over the part of it that the reference covers.

Primers, adapters and regions beyond the reference's ends match nothing. They are found as the
stretches at either end whose words neither the leading taxa nor the reference at large has, and are
cut off. A stretch that is like the gene stays, however unlike the leaders it is: it is the evidence
that the read is far from them.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pseudocount.classify.dna.index import FULL_WEIGHT, STEPS_PER_NAT, Index
from pseudocount.classify.statistics.weights import Floats
from pseudocount.concurrency import cached_property
from pseudocount.counting.compiler import inlined, kernel, u
from pseudocount.counting.spans import Bytes, Ids, Ints

_LEADERS = 10
"""The best-scoring taxa of each read that are looked at closely."""
_GUIDES = 4
"""The leaders whose words show what the reference covers."""
_COVERED = 0.3
"""The least share of a stretch's words that they must have."""
_LEAST_GAIN = 30
"""In words above that share. A read with less is judged whole: it may be of another gene."""
_LEAST_OVERHANG = 12
"""In words. Less at an end is what a mismatch or two would leave."""
_FAMILIAR = 10.0
"""The nats of `Index.familiarity` that show a stretch to be of the gene. One chance match of ten
bases to a conserved site gives about as much."""


class Reads(NamedTuple):
    """Each read's distinct words in order, and the share of them that its errors leave intact."""

    offsets: Ints
    words: Ids
    intact: Floats

    def only(self, kept: NDArray[np.bool_]) -> "Reads":
        return Reads(np.append(0, np.cumsum(kept))[self.offsets], self.words[kept], self.intact)

    def sums(self, values: NDArray[np.generic]) -> Ints:
        return np.diff(np.append(0, np.cumsum(values, dtype=np.int64))[self.offsets])


class Withheld(NamedTuple):
    """For reads from the reference itself: what is left without them."""

    taxa: Ints
    weights: Bytes
    """Of each word, in its read's own taxon."""
    hidden: NDArray[np.bool_]
    """Reads × taxa."""
    lone: Bytes
    """The weight of a word that just one of the sequences left in that taxon has."""


@dataclass(frozen=True)
class Matches:
    totals: Ids
    """Reads × taxa: summed weights."""
    reads: Reads
    leaders: Ints
    exact: NDArray[np.bool_]
    """Which of the leaders have every word of the read."""
    lone: Ints
    """The part of each leader's total that is from words which just one of its sequences has."""

    @cached_property
    def words(self) -> Floats:
        """How many are free of errors."""
        return np.asarray(np.diff(self.reads.offsets) * self.reads.intact)

    @cached_property
    def sole(self) -> Ints:
        """The one taxon that has every word, or −1."""
        return np.where(self.exact.sum(axis=1) == 1, (self.leaders * self.exact).sum(axis=1), -1)

    @cached_property
    def fit(self) -> Floats:
        """The best total, as a share of the most that the read could be expected to score."""
        return self._share(0)

    @cached_property
    def crowd_fit(self) -> Floats:
        """The same for the tenth best, which tells how conserved this part of the gene is."""
        return self._share(-1)

    def _share(self, place: int) -> Floats:
        totals = self.totals[np.arange(len(self.totals)), self.leaders[:, place]]
        return np.asarray(np.minimum(totals / (FULL_WEIGHT * np.maximum(self.words, 1)), 1))

    def scales(self) -> Floats:
        """Reads × 2: ways to turn totals into nats. Overlapping words are far from independent."""
        words = np.maximum(self.words, 1)
        noise = np.sqrt(np.column_stack([words, words * (1 - self.fit) + 8]))
        return np.asarray(1 / (STEPS_PER_NAT * noise))


def _leaders(totals: Ids) -> Ints:
    leaders = np.zeros((len(totals), min(_LEADERS, totals.shape[1])), np.int64)
    _highest(totals, np.zeros(leaders.shape[1], np.int64), leaders)
    return leaders


def whole_matches(reads: Reads, totals: Ids) -> Matches:
    """With nothing cut off, as a tuning of format 1 expects."""
    return Matches(totals, reads, leaders := _leaders(totals), leaders < 0, 0 * leaders)


def matches_of(index: Index, reads: Reads, totals: Ids, own: Withheld | None = None) -> Matches:
    """`totals` are the index's for these reads, and are changed."""

    def ranked(reads: Reads, kept: NDArray[np.bool_] | slice) -> Ints:
        if own:
            totals[np.arange(len(totals)), own.taxa] = reads.sums(own.weights[kept])
            totals[own.hidden] = 0
        return _leaders(totals)

    leaders = ranked(reads, slice(None))
    weights = index.weights(*reads[:2], leaders)
    lone_weights = index.lone[leaders]
    if own:
        lone_weights = np.where(leaders == own.taxa[:, None], own.lone[:, None], lone_weights)
        gone = np.take_along_axis(own.hidden, leaders, axis=1)
        for read, place in np.argwhere(gone | (leaders == own.taxa[:, None])).tolist():
            words = slice(reads.offsets[read], reads.offsets[read + 1])
            weights[words, place] = 0 if gone[read, place] else own.weights[words]
    kept = np.ones(len(weights), np.bool_)
    exact = np.zeros(leaders.shape, np.bool_)
    least = _COVERED * FULL_WEIGHT * reads.intact
    _cover(reads.offsets, reads.words, index.familiarity, weights, least, kept, exact)
    lone = np.zeros_like(leaders)
    _sum_lone(reads.offsets, weights, kept, lone_weights, lone)
    if not kept.all():
        totals -= index.totals(*reads.only(~kept)[:2])
        reads = reads.only(kept)
        before, leaders = leaders, ranked(reads, kept)
        same = leaders[:, :, None] == before[:, None, :]
        exact, lone = (same & exact[:, None]).any(axis=2), (same * lone[:, None]).sum(axis=2)
    return Matches(totals, reads, leaders, exact, lone)


@kernel
def _sum_lone(
    offsets: Ints, weights: Bytes, kept: NDArray[np.bool_], lone_weights: Bytes, sums: Ints
) -> None:
    for read in range(len(sums)):
        for place in range(sums.shape[1]):
            lone, count = lone_weights[read, place], 0
            for at in range(offsets[read], offsets[read + 1]):
                count += kept[u(at)] & (weights[u(at), place] == lone)
            sums[read, place] = count * lone


@kernel
def _highest(totals: Ids, best: Ints, leaders: Ints) -> None:
    """Of equal totals, the first taxon leads."""
    last = leaders.shape[1] - 1
    for read in range(len(totals)):
        for at in range(len(best)):
            best[at] = -1
        least = -1
        for taxon in range(totals.shape[1]):
            total = totals[read, taxon]
            if total > least:
                at = last
                while at > 0 and best[at - 1] < total:
                    best[at] = best[at - 1]
                    leaders[read, at] = leaders[read, at - 1]
                    at -= 1
                best[at], leaders[read, at] = total, taxon
                least = best[last]


@inlined
def _familiar_run(words: Ids, familiarity: NDArray[np.float32]) -> int:
    """How many of these words, from the first, are of the gene."""
    count, best, running = 0, _FAMILIAR, 0.0
    for at in range(len(words)):
        running += familiarity[u(words[at])]
        if running > best:
            count, best = at + 1, running
    return count


@kernel
def _cover(
    offsets: Ints,
    words: Ids,
    familiarity: NDArray[np.float32],
    weights: Bytes,
    least: Floats,
    kept: NDArray[np.bool_],
    exact: NDArray[np.bool_],
) -> None:
    """Keep the stretch whose weights exceed `least` by the most, and what is familiar beside it."""
    for read in range(len(least)):
        first, last = offsets[read], offsets[read + 1]
        start = first
        stop = first
        opened = first
        best = 0.0
        running = 0.0
        for at in range(first, last):
            most = 0
            for place in range(min(_GUIDES, weights.shape[1])):
                most = max(most, weights[u(at), place])
            running += most - least[read]
            if running <= 0:
                running = 0.0
                opened = at + 1
            elif running > best:
                best = running
                start = opened
                stop = at + 1
        start -= _familiar_run(words[first:start][::-1], familiarity)
        stop += _familiar_run(words[stop:last], familiarity)
        covered = best * _COVERED >= _LEAST_GAIN * least[read]
        start = start if covered and start - first >= _LEAST_OVERHANG else first
        stop = stop if covered and last - stop >= _LEAST_OVERHANG else last
        for at in range(first, last):
            kept[u(at)] = start <= at < stop
        for place in range(weights.shape[1]):
            at = start
            while at < stop and weights[u(at), place]:
                at += 1
            exact[read, place] = at == stop > start
