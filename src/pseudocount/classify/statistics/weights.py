"""Each term's weight for each class, stored and summed without touching the empty cells."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pseudocount.counting.compiler import kernel, u
from pseudocount.counting.machine import prefetch
from pseudocount.counting.spans import Ids, Ints

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Weights:
    """The weight of term `t` for class `c` is ``cells[t, c] + level[c] + IDF[t] * tilt[c]``."""

    cells: csr_array
    level: Floats
    idf: Floats = field(default_factory=lambda: np.zeros(0))
    tilt: Floats = field(default_factory=lambda: np.zeros(0))


def with_values(cells: csr_array, values: Floats) -> csr_array:
    """Other values in the same cells."""
    return csr_array((values, cells.indices, cells.indptr), shape=cells.shape)


class WeightedTerms(NamedTuple):
    """Row `r` holds ``amounts[i]`` of ``terms[i]``, for `i` from ``offsets[r]`` to the next."""

    weights: Weights
    offsets: Ints
    terms: Ids
    amounts: Floats

    def add_to(self, scores: Floats) -> None:
        """Add each row's weighted sum to its scores."""
        weights, cells = self.weights, self.weights.cells
        rest = weights.level, weights.idf, weights.tilt
        _accumulate(*self[1:], cells.indptr, cells.indices, cells.data, *rest, scores)

    def by_term(self) -> Floats:
        """The scores of each entry by itself."""
        weights = self.weights
        scores = weights.cells[self.terms].toarray() + weights.level
        if len(weights.tilt):
            scores += np.outer(weights.idf[self.terms], weights.tilt)
        return np.asarray(scores * self.amounts[:, None])

    def between(self, first: Ints, second: Ints) -> tuple[Ints, Floats]:
        """Each entry's row, and its score for that row's `first` class less its `second`."""
        rows = np.repeat(np.arange(len(first)), np.diff(self.offsets))
        if not len(rows):
            return rows, np.zeros(0)
        weights, terms = self.weights, self.terms
        gaps = (weights.level[first] - weights.level[second])[rows]
        gaps += weights.cells[terms, first[rows]]
        gaps -= weights.cells[terms, second[rows]]
        if len(weights.tilt):
            gaps += weights.idf[terms] * (weights.tilt[first] - weights.tilt[second])[rows]
        return rows, gaps * self.amounts


@kernel
def _accumulate(
    offsets: Ints,
    terms: Ids,
    amounts: Floats,
    starts: NDArray[Any],
    classes: NDArray[Any],
    values: Floats,
    level: Floats,
    idf: Floats,
    tilt: Floats,
    scores: Floats,
) -> None:
    last = len(terms) - 1
    for row in range(len(scores)):
        own = scores[row]
        total = rare = 0.0
        for at in range(offsets[row], offsets[row + 1]):
            prefetch(starts, terms[u(min(at + 16, last))])
            prefetch(idf, terms[u(min(at + 16, last))])
            coming = starts[u(terms[u(min(at + 8, last))])]
            prefetch(classes, coming)
            prefetch(values, coming)
            prefetch(values, coming + 8)
            term = u(terms[u(at)])
            amount = amounts[u(at)]
            start = starts[term]
            stop = starts[term + u(1)]
            total += amount
            if len(tilt):
                rare += amount * idf[term]
            for cell in range(u(start), u(stop)):
                own[u(classes[cell])] += amount * values[cell]
        for label in range(len(level)):
            own[label] += total * level[label]
        for label in range(len(tilt)):
            own[label] += rare * tilt[label]
