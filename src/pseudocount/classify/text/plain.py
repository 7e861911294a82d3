"""The textbook models on text, where all the families of terms are one vocabulary."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import vstack

from pseudocount.classify import textbook
from pseudocount.classify.counts import Counts
from pseudocount.classify.stats import Stats
from pseudocount.classify.text.settings import LENGTHS, TextSettings
from pseudocount.classify.weights import Evidence, Floats, Weights
from pseudocount.counting.bags import Bags
from pseudocount.counting.spans import buffers


@dataclass(frozen=True)
class PlainScorer:
    model: textbook.Textbook
    weights: dict[str, Weights]

    @property
    def alpha(self) -> float:
        return self.model.alpha

    @classmethod
    def of(cls, settings: TextSettings, stats: Stats, known: Mapping[str, Counts]) -> "PlainScorer":
        cells = vstack([counts.cells for counts in known.values()], format="csr")
        alpha = settings.alpha or 1.0
        if settings.model == "multinomial":
            model = textbook.multinomial(cells, alpha)
        elif settings.model == "bernoulli":
            model = textbook.bernoulli(cells, stats.rows, alpha)
        else:
            lengths: Counts = stats.parts[LENGTHS]
            sizes = buffers(lengths.terms.strings())[0].view("<i8")
            model = textbook.polya(cells, sizes, lengths.cells, alpha)
        weights, start = {}, 0
        for family, counts in known.items():
            rows = model.weights.cells[start : start + len(counts.terms)]
            weights[family] = replace(model.weights, cells=rows)
            start += len(counts.terms)
        return cls(model, weights)

    def evidence(self, bags: Mapping[str, Bags]) -> tuple[Floats, list[tuple[str, Evidence]]]:
        """The scores that belong to no term, and the evidence of each family's terms."""
        evidence = []
        lengths = np.zeros(len(next(iter(bags.values())).offsets) - 1)
        for family, (offsets, terms, uses) in bags.items():
            amounts = uses.astype(np.float64) if self.model.repeats else np.ones(len(uses))
            evidence.append((family, Evidence(self.weights[family], offsets, terms, amounts)))
            if self.model.concentration is not None:
                lengths += np.diff(np.concatenate([[0], np.cumsum(uses)])[offsets])
        return self.model.baseline(lengths), evidence
