"""Reads whose halves come from different taxa.

Each half has a best taxon. The gain is the words that the two have beyond the best single taxon's.
Some gain comes by chance, and more where many words match nothing, so it is measured as::

    z = gain / √(words that the two taxa miss + 8)
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pseudocount.classify.dna.index import FULL_WEIGHT, Index
from pseudocount.counting.compiler import kernel
from pseudocount.counting.spans import Ids, Ints

_CHIMERIC = 2.5
"""The z above which halves disagree. Chosen on 16S reads, of which 1.5% pass it though plain."""


class Halves(NamedTuple):
    taxa: Ints
    """Reads × 2: the best taxon of each half."""
    disagree: NDArray[np.bool_]

    @classmethod
    def of(cls, index: Index, offsets: Ints, words: Ids, totals: Ids) -> Self:
        """The `words` and their `totals` are without overhang, which is no second parent."""
        sizes = np.diff(offsets)
        starts = np.append(0, np.cumsum(sizes // 2))
        early = np.arange(starts[-1]) + np.repeat(offsets[:-1] - starts[:-1], sizes // 2)
        first = index.totals(starts, words[early])
        taxa, best = np.zeros((len(sizes), 2), np.int64), np.zeros((len(sizes), 3), np.int64)
        _best_of_halves(first, totals, taxa, best)
        apart, together = best[:, :2].sum(axis=1) / FULL_WEIGHT, best[:, 2] / FULL_WEIGHT
        return cls(taxa, apart - together > _CHIMERIC * np.sqrt(sizes - apart + 8))


@kernel
def _best_of_halves(first: Ids, totals: Ids, taxa: Ints, best: Ints) -> None:
    """`best` gets the highest total of the first half, of the second, and of the whole."""
    for read in range(len(totals)):
        early = late = whole = 0
        for taxon in range(totals.shape[1]):
            total, part = totals[read, taxon], first[read, taxon]
            whole = max(whole, total)
            if part > early:
                early, taxa[read, 0] = part, taxon
            if total - part > late:
                late, taxa[read, 1] = total - part, taxon
        best[read, 0], best[read, 1], best[read, 2] = early, late, whole
