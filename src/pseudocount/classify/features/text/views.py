"""The views that the self-tuning model takes of one family of terms.

With N the weighted count of a term in a class, T the class's total, m the term's share of the
background and s the prior's strength, a class's score for the term is::

    log(1 + N / (s·m)) − log(1 + T / s)

There are three strengths, and a fourth score for how unlike the term is to all the *other* classes.
Each of the four is taken plain and weighted by the term's IDF, which makes eight views. They are
all linear in the terms, so a blend of them folds into one `Weights`.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pseudocount.classify.data.copies import UNIT, Counts
from pseudocount.classify.statistics.term_counts import TermCounts, scaled
from pseudocount.classify.statistics.weights import Floats, Weights, with_values
from pseudocount.concurrency import cached_property
from pseudocount.counting.bags import Bags
from pseudocount.counting.compiler import inlined, kernel, u
from pseudocount.counting.machine import prefetch
from pseudocount.counting.spans import Ints
from pseudocount.counting.threads import pieces

Masses = tuple[float, ...]

VIEWS = 8
"""Three prior strengths and the complement class, each plain and weighted by IDF."""
_STRENGTHS = np.array([0.03, 0.3, 3.0])
"""As multiples of the mean class total. The complement uses the middle one."""
BACKGROUND_POWER = 0.8
"""A term's share of the prior goes as its documents to this power, which favours rare terms."""
_LENGTH_POWER = 0.6
"""A text's summed log odds are divided by its known terms to this power."""
_CELLS_AT_ONCE = 2**15
"""Pairs of a term and a class that are scored at a time, which bounds the memory."""


def document_weights(distinct: Ints) -> Ints:
    """1 / √(distinct terms), so that a long document does not drown the short ones."""
    return np.rint(UNIT / np.sqrt(np.maximum(distinct, 1))).astype(np.int64)


def length_normalisation(known: Ints) -> Floats:
    """Terms are not independent, so the evidence grows more slowly than their number."""
    return np.maximum(known, 1).astype(np.float64) ** -_LENGTH_POWER


@dataclass(frozen=True)
class FamilyViews:
    counts: TermCounts
    rows: float

    @cached_property
    def _totals(self) -> Floats:
        return np.asarray(self.counts.cells.sum(axis=0), np.float64)

    @cached_property
    def _strengths(self) -> Floats:
        return np.asarray(_STRENGTHS * max(self._totals.mean(), UNIT))

    @cached_property
    def _masses(self) -> Masses:
        """s·m is ``masses * documents ** power``."""
        documents, terms = np.unique(self.counts.documents, return_counts=True)
        return tuple(self._strengths / (float(terms @ documents**BACKGROUND_POWER) or 1))

    @cached_property
    def _levels(self) -> Floats:
        """Classes × 4: the part of each score that every term shares."""
        own = -np.log1p(self._totals[:, None] / self._strengths)
        return np.column_stack(
            [own, np.log(self._totals.sum() - self._totals + self._strengths[1])]
        )

    def idf(self, documents: Ints) -> Floats:
        return np.asarray(np.log1p(self.rows / np.where(documents > 0, documents, 1)))

    def folded(self, blend: Floats) -> Weights:
        """The weights that the eight views come to under this blend."""
        cells, documents = self.counts.cells, self.counts.documents
        idf = self.idf(documents)
        plain, weighted = blend.reshape(2, -1)
        values = np.empty(cells.nnz)
        background: Floats = np.power(documents, BACKGROUND_POWER)
        _fold(cells.indptr, cells.data, background, idf, self._masses, plain, weighted, values)
        return Weights(
            with_values(cells, values), self._levels @ plain, idf, self._levels @ weighted
        )

    def left_out(
        self, bags: Bags, copies: Counts, min_count: int, length: Ints
    ) -> tuple[Floats, Bags]:
        """Documents × classes × views, with all `copies` of each document left out.

        What is left of its class is scaled back up to the class's size. Otherwise the right class
        is always the one that has just shrunk, and the blend would learn to look for that.
        Also returns the bags without the terms that only these copies had made known.
        """
        every = np.repeat(copies.sum(axis=1), bags.sizes())
        totals = self.counts.totals[bags.terms]
        known = totals[:, 1] - every * bags.uses > min_count - 1
        offsets = np.concatenate([[0], np.cumsum(known)])[bags.offsets]
        rest = Bags(offsets, bags.terms[known], bags.uses[known])
        documents = np.maximum(totals[:, 0] - every, 1 / UNIT)[known]
        removed = scaled(document_weights(length)[:, None], copies)
        left = self._totals - removed * bags.sizes()[:, None]
        rescaling = self._totals / np.maximum(left, 1)
        sums = np.zeros((*copies.shape, VIEWS))
        rows = np.repeat(np.arange(len(copies)), rest.sizes())
        cells = self.counts.cells
        idf = self.idf(documents)
        starts, stops = cells.indptr[rest.terms], cells.indptr[rest.terms + 1]
        background = documents**BACKGROUND_POWER
        # NumPy takes logarithms several at a time, which a kernel cannot.
        for run in pieces(stops - starts, _CELLS_AT_ONCE):
            where = rows[run], starts[run], stops[run], cells.indices
            odds = np.empty(((stops[run] - starts[run]).sum(), VIEWS // 2))
            _left_out_odds(
                *where, cells.data, background[run], self._masses, removed, rescaling, odds
            )
            _add_scores(*where, np.log(odds, out=odds), idf[run], sums)
        shared = np.column_stack([rest.sizes(), np.bincount(rows, idf, len(copies))])
        sums += (shared[:, None, :, None] * self._levels[:, None]).reshape(sums.shape)
        sums *= length_normalisation(rest.sizes())[:, None, None]
        return sums, rest


@inlined
def _odds(count: float, others: float, background: float, masses: Masses) -> tuple[float, ...]:
    """Their logarithms are the four scores of a cell, less what an empty cell would score."""
    ratio = count / background
    return (
        1 + ratio / masses[0],
        1 + ratio / masses[1],
        1 + ratio / masses[2],
        1 + count / (others + background * masses[1]),
    )


@kernel
def _fold(
    starts: NDArray[Any],
    counts: Ints,
    background: Floats,
    idf: Floats,
    masses: Masses,
    plain: Floats,
    weighted: Floats,
    values: Floats,
) -> None:
    for term in range(len(background)):
        total = 0
        for cell in range(starts[term], starts[term + 1]):
            total += counts[u(cell)]
        for cell in range(starts[term], starts[term + 1]):
            odds = _odds(counts[u(cell)], total - counts[u(cell)], background[term], masses)
            value = 0.0
            for view in range(len(odds)):
                value += math.log(odds[view]) * (plain[view] + idf[term] * weighted[view])
            values[u(cell)] = value


@kernel
def _left_out_odds(
    rows: Ints,
    starts: NDArray[Any],
    stops: NDArray[Any],
    classes: NDArray[Any],
    counts: Ints,
    background: Floats,
    masses: Masses,
    removed: Ints,
    rescaling: Floats,
    odds: Floats,
) -> None:
    """A row of `odds` for each cell of each term, with its document's counts taken out."""
    place = 0
    for at, row in enumerate(rows):
        coming = starts[min(at + 8, len(rows) - 1)]
        prefetch(classes, coming)
        prefetch(counts, coming)
        first = place
        total = 0.0
        for cell in range(starts[at], stops[at]):
            label = u(classes[u(cell)])
            left = max(counts[u(cell)] - removed[row, label], 0) * rescaling[row, label]
            odds[u(place), 0] = left
            total, place = total + left, place + 1
        for each in range(first, place):
            left = odds[u(each), 0]
            found = _odds(left, total - left, background[at], masses)
            for view in range(len(found)):
                odds[u(each), view] = found[view]


@kernel
def _add_scores(
    rows: Ints,
    starts: NDArray[Any],
    stops: NDArray[Any],
    classes: NDArray[Any],
    scores: Floats,
    idf: Floats,
    sums: Floats,
) -> None:
    place = 0
    for at, row in enumerate(rows):
        for cell in range(starts[at], stops[at]):
            label = u(classes[u(cell)])
            for view in range(VIEWS // 2):
                score = scores[u(place), view]
                sums[row, label, view] += score
                sums[row, label, view + VIEWS // 2] += score * idf[at]
            place += 1


@kernel
def add_growing(
    ids: NDArray[np.int32],
    fewest: float,
    terms: NDArray[Any],
    cells: NDArray[Any],
    totals: Floats,
    sums: NDArray[Any],
    rows: float,
    blend: Floats,
    scores: Floats,
    own: Floats,
) -> int:
    """Add one text's blended views, from a `GrowingCounts`. Returns how many terms were known."""
    known = 0
    idfs = 0.0
    half = VIEWS // 2
    whole = 0.0
    for label in range(len(totals)):
        whole = whole + totals[label]
        own[label] = 0.0
    usual = max(whole / len(totals), UNIT)
    strengths = _STRENGTHS[0] * usual, _STRENGTHS[1] * usual, _STRENGTHS[2] * usual
    mass = 1 / (sums[0].background or 1.0)
    masses = strengths[0] * mass, strengths[1] * mass, strengths[2] * mass
    for at in ids:
        term = terms[at]
        if term.uses > fewest:
            idf = math.log1p(rows / term.documents)
            background = term.documents**BACKGROUND_POWER
            known = known + 1
            idfs = idfs + idf
            total = 0.0
            cell = term.first
            while cell:
                total = total + cells[cell].count
                cell = cells[cell].next
            cell = term.first
            while cell:
                odds = _odds(cells[cell].count, total - cells[cell].count, background, masses)
                for view in range(half):
                    weight = blend[view] + idf * blend[half + view]
                    own[cells[cell].label] += weight * math.log(odds[view])
                cell = cells[cell].next
    for label in range(len(totals)):
        for view in range(half):
            if view < len(strengths):
                level = -math.log1p(totals[label] / strengths[view])
            else:
                level = math.log(whole - totals[label] + strengths[1])
            own[label] += level * (known * blend[view] + idfs * blend[half + view])
        scores[0, label] += own[label] * max(known, 1) ** -_LENGTH_POWER
    return known
