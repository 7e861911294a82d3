"""The taxa as a tree of ranks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pseudocount.classify.labels import Label
from pseudocount.classify.weights import Floats
from pseudocount.counting.spans import Ints
from pseudocount.errors import InputError
from pseudocount.io.lineages import ranks

MAX_RANKS = 64


@dataclass(frozen=True)
class Tree:
    """In `order` each clade is a run: for taxon `t` at rank `r`, ``firsts[t, r]:lasts[t, r]``.

    The run is empty at the ranks that a lineage does not reach.
    """

    lineages: list[tuple[str, ...]]
    order: Ints
    firsts: Ints
    lasts: Ints

    @classmethod
    def of(cls, classes: Sequence[Label]) -> Self:
        lineages = [ranks(str(label)) or (str(label),) for label in classes]
        depth = max(map(len, lineages))
        if depth > MAX_RANKS:
            raise InputError(f"A lineage has {depth} ranks; the limit is {MAX_RANKS}.")
        order = np.array(sorted(range(len(lineages)), key=lineages.__getitem__))
        firsts, lasts = np.zeros((2, len(lineages), depth), np.int64)
        opens = np.arange(len(order)) == 0
        for rank in range(depth):
            names = np.array(
                [(*lineages[taxon][rank : rank + 1], None)[0] for taxon in order], object
            )
            opens[1:] |= names[1:] != names[:-1]
            bounds, clade = np.append(np.flatnonzero(opens), len(order)), np.cumsum(opens)
            reached = np.array([name is not None for name in names])
            firsts[order, rank], lasts[order, rank] = (
                reached * bounds[clade - 1],
                reached * bounds[clade],
            )
        return cls(lineages, order, firsts, lasts)

    def reaches(self, taxa: Ints) -> NDArray[np.bool_]:
        """Reads × ranks: whether the lineage of each read's taxon goes that deep."""
        return np.asarray(self.lasts[taxa] > 0)

    def agree(self, taxa: Ints, others: Ints) -> NDArray[np.bool_]:
        """Reads × ranks: whether two taxa are in the same clade."""
        same = (self.firsts[taxa] == self.firsts[others]) & (self.lasts[taxa] == self.lasts[others])
        return np.asarray(same & self.reaches(taxa))

    def clade_sums(self, values: Floats, taxa: Ints) -> Floats:
        """Reads × ranks: a read's values (or one shared row) summed over its taxon's clades."""
        running = np.zeros((len(values), len(self.order) + 1))
        np.cumsum(values[:, self.order], axis=1, out=running[:, 1:])
        ends = [
            np.take_along_axis(running, each[taxa], axis=1) for each in (self.firsts, self.lasts)
        ]
        return np.asarray(ends[1] - ends[0])
