"""The textbook models on text, where all the families of terms are one vocabulary."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import vstack

from pseudocount.classify import textbook
from pseudocount.classify.class_stats import ClassStats
from pseudocount.classify.features.base import Evidence
from pseudocount.classify.features.text.terms import LENGTHS, TermShare, Texts, TextTerms
from pseudocount.classify.term_counts import TermCounts
from pseudocount.classify.weights import WeightedTerms, Weights
from pseudocount.counting.spans import buffers


@dataclass(frozen=True)
class TextbookTerms:
    block: TextTerms
    known: Mapping[str, TermCounts]
    model: textbook.Textbook
    weights: dict[str, Weights]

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
        weights, start = {}, 0
        for family, counts in known.items():
            rows = model.weights.cells[start : start + len(counts.terms)]
            weights[family] = replace(model.weights, cells=rows)
            start += len(counts.terms)
        return cls(block, known, model, weights)

    def evidence(self, texts: Texts) -> Evidence:
        shares, lengths = [], np.zeros(len(texts))
        for family, (offsets, terms, uses) in self.block.bags(
            self.block.tokeniser.words(texts), self.known
        ).items():
            amounts = uses.astype(np.float64) if self.model.repeats else np.ones(len(uses))
            weighted = WeightedTerms(self.weights[family], offsets, terms, amounts)
            shares.append(TermShare(self.block, family, self.known[family].terms, weighted))
            if self.model.concentration is not None:
                lengths += np.diff(np.concatenate([[0], np.cumsum(uses)])[offsets])
        return Evidence(shares, baseline=self.model.baseline(lengths))
