"""The textbook models on text, where all the families of terms are one vocabulary."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from pseudocount.classify.data.copies import Counts
from pseudocount.classify.features.base import Evidence
from pseudocount.classify.features.text.terms import LENGTHS, Texts, TextTerms
from pseudocount.classify.statistics import textbook
from pseudocount.classify.statistics.class_stats import ClassStats
from pseudocount.classify.statistics.term_counts import TermCounts
from pseudocount.classify.statistics.weights import Floats, Weights
from pseudocount.concurrency import cached_property
from pseudocount.counting.spans import Ids, Ints, buffers


class Entries(NamedTuple):
    """The known terms of some texts, end to end."""

    texts: Ints
    uses: Ids
    counts: Counts
    """Entries × classes."""
    kept: NDArray[np.bool_]
    """Whether the term is still known once its text is left out."""


class Margins(NamedTuple):
    """All that the scores take from the terms that a text lacks."""

    terms: int
    totals: Counts
    rows: Counts
    absences: Floats
    """For Bernoulli's model: each class's sum over terms of log(rows − count + α)."""


def scores_of(
    name: str, model: textbook.Textbook, entries: Entries, margins: Margins, removed: Counts
) -> Floats:
    """Texts × classes, straight from the counts, less the `removed` copies of each text."""
    texts, uses, counts, kept = entries
    alpha = model.alpha
    amounts = (uses if model.repeats else np.ones(len(uses)))[:, None]

    def summed(values: Counts) -> Floats:
        sums = np.zeros((len(removed), values.shape[1]))
        np.add.at(sums, texts, values)
        return sums

    left = np.maximum(counts - removed[texts] * amounts, 0) * kept[:, None]
    terms = np.maximum(margins.terms - summed(~kept[:, None]), 1)
    amounts = amounts * kept[:, None]
    scores = summed(amounts * np.log(left + alpha))
    if name == "bernoulli":
        rows = (margins.rows + np.zeros_like(scores))[texts]
        scores += margins.absences - summed(np.log(np.maximum(rows - counts, 0) + alpha))
        return np.asarray(scores - terms * np.log(margins.rows + 2 * alpha))
    totals = margins.totals - summed(counts - left)
    scores -= summed(amounts) * np.log(totals + alpha * terms)
    if model.concentration is not None:
        scores += summed(amounts) * np.log(model.concentration)
        scores += model.baseline(summed((uses * kept)[:, None])[:, 0])
    return scores


@dataclass(frozen=True)
class TextbookTerms:
    block: TextTerms
    known: Mapping[str, TermCounts]
    model: textbook.Textbook
    weights: dict[str, Weights]
    rows: Counts
    cells: csr_array
    """Of all the families."""

    @property
    def alpha(self) -> float:
        return self.model.alpha

    @classmethod
    def of(
        cls, block: TextTerms, stats: ClassStats, known: Mapping[str, TermCounts]
    ) -> "TextbookTerms":
        cells = vstack([counts.cells for counts in known.values()], format="csr")
        alpha = block.alpha or 1.0
        if block.model == "multinomial":
            model = textbook.multinomial(cells, alpha)
        elif block.model == "bernoulli":
            model = textbook.bernoulli(cells, stats.rows, alpha)
        else:
            lengths: TermCounts = stats.parts[LENGTHS]
            sizes = buffers(lengths.terms.strings())[0].view("<i8")
            model = textbook.polya(cells, sizes, lengths.cells, alpha)
        weights = {}
        start = 0
        for family, counts in known.items():
            rows = model.weights.cells[start : start + len(counts.terms)]
            weights[family] = replace(model.weights, cells=rows)
            start += len(counts.terms)
        return cls(block, known, model, weights, stats.rows, cells)

    @cached_property
    def margins(self) -> Margins:
        return Margins(
            self.cells.shape[0], self.cells.sum(axis=0), self.rows, self._absences(self.rows)
        )

    def _absences(self, rows: Counts) -> Floats:
        """`Margins.absences`, had the classes these rows."""
        if self.block.model != "bernoulli":
            return np.zeros(len(rows))
        labels, alpha = self.cells.indices, self.alpha
        logs = np.log(np.maximum(rows[labels] - self.cells.data, 0) + alpha)
        empty = self.cells.shape[0] - np.bincount(labels, None, len(rows))
        return np.asarray(np.bincount(labels, logs, len(rows)) + empty * np.log(rows + alpha))

    def _without(self, texts: Texts, removed: Counts) -> Floats:
        bags = self.block.bags(self.block.tokeniser.words(texts), self.known)
        found = []
        for family, (offsets, terms, uses) in bags.items():
            texts_of = np.repeat(np.arange(len(removed)), np.diff(offsets))
            known = self.known[family]
            left = known.uses[terms] - uses * removed.sum(axis=1)[texts_of]
            kept = (left > self.block.min_count - 1) | (self.block.tokeniser.vocabulary is not None)
            found.append((texts_of, uses, known.cells[terms].toarray(), kept))
        entries = Entries(*map(np.concatenate, zip(*found, strict=True)))
        margins = self.margins._replace(rows=self.rows - removed)
        absences = np.tile(self.margins.absences, (len(removed), 1))
        for copies in np.unique(removed[removed > 0]) if self.block.model == "bernoulli" else ():
            fewer = self._absences(np.maximum(self.rows - copies, 0))
            absences = np.where(removed == copies, fewer, absences)
        return scores_of(
            self.block.model, self.model, entries, margins._replace(absences=absences), removed
        )

    def evidence(self, texts: Texts, removed: Counts) -> Evidence:
        return Evidence((), baseline=self._without(texts, removed))
