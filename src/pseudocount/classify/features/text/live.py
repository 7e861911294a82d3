"""Texts, learned and scored one at a time."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pseudocount.classify.data.copies import UNIT
from pseudocount.classify.features.text.plain import Entries, Margins, TextbookTerms, scores_of
from pseudocount.classify.features.text.terms import WORDS, as_strings
from pseudocount.classify.features.text.tuned import BlendedTerms
from pseudocount.classify.features.text.views import BACKGROUND_POWER, add_growing
from pseudocount.classify.statistics.term_counts import TermCounts
from pseudocount.classify.statistics.weights import Floats
from pseudocount.counting.bags import Bags, bag
from pseudocount.counting.growing import GrowingCounts
from pseudocount.counting.spans import Ids, Ints, Spans
from pseudocount.counting.words import Words
from pseudocount.io.batch import Batch


class Text(NamedTuple):
    words: Words
    terms: list[tuple[str, Spans, Ints]]


class LiveTerms:
    def __init__(
        self, scorer: BlendedTerms | TextbookTerms, counted: Mapping[str, TermCounts]
    ) -> None:
        block = scorer.block
        self._scorer = scorer
        self._block = block
        self._counts = {}
        for family, counts in counted.items():
            fewest = block.min_count - 1
            if family == WORDS and block.tokeniser.vocabulary is not None and block.model != "auto":
                counts = scorer.known[WORDS]
                fewest = -1
            parts = counts.terms, counts.cells, counts.totals
            self._counts[family] = GrowingCounts(*parts, fewest, BACKGROUND_POWER)
        tuned = isinstance(scorer, BlendedTerms)
        self._rows = (scorer.stats.rows if isinstance(scorer, BlendedTerms) else scorer.rows) + 0.0
        self._total = float(self._rows.sum())
        self._frequencies = [Counter[float]() for _ in self._rows]
        """For Bernoulli's model: how many terms have each count in each class."""
        if not tuned and block.model == "bernoulli":
            for known in scorer.known.values():
                for label, count in zip(
                    known.cells.indices, known.cells.data.tolist(), strict=True
                ):
                    self._frequencies[label][count] += 1

    def read(self, row: Batch | str) -> Text:
        tokeniser = self._block.tokeniser
        words = tokeniser.words(row if isinstance(row, str) else as_strings(self._block.read(row)))
        return Text(words, list(tokeniser.terms(words)))

    def learn(self, row: Text, label: int) -> None:
        model = self._block.model
        self._rows[label] += 1
        self._total += 1
        for family, spans, starts in row.terms:
            counts = self._counts[family]
            _, terms, uses = bag(counts.ids(spans), starts, len(counts.vocabulary))
            weight = float(round(UNIT / math.sqrt(len(terms) or 1))) if model == "auto" else 1.0
            self._tally(counts, terms, -1)
            counts.add(terms, uses, label, weight, model == "multinomial")
            self._tally(counts, terms, 1)

    def _tally(self, counts: GrowingCounts, terms: Ids, sign: int) -> None:
        if self._block.model == "bernoulli":
            dense = counts.dense(terms[counts.terms["uses"][terms] > counts.fewest])
            for label, count in zip(dense.nonzero()[1], dense[dense > 0].tolist(), strict=True):
                self._frequencies[label][count] += sign
                if not self._frequencies[label][count]:
                    del self._frequencies[label][count]

    def add_to(self, row: Text, scores: Floats) -> float:
        bags = {}
        scorer = self._scorer
        for family, spans, starts in row.terms:
            vocabulary = self._counts[family].vocabulary
            bags[family] = bag(vocabulary.find(spans), starts, len(vocabulary))
        if isinstance(scorer, TextbookTerms):
            scores += self._textbook(scorer, bags)
            return 0.0
        known = [
            add_growing(
                bags[f].terms,
                c.fewest,
                c.terms,
                c.cells,
                c.totals,
                c.sums,
                self._total,
                blend,
                scores,
                np.empty(scores.shape[1]),
            )
            for (f, c), blend in zip(self._counts.items(), scorer.blends, strict=True)
        ]
        # Where rare terms are ignored, the processes number the others in their own way.
        for family, spans, starts in row.terms:
            if self._block.min_count > 1 and (linear := scorer.linear.get(family)):
                bags[family] = bag(linear.terms.find(spans), starts, len(linear.terms))
        scorer.add_folded(row.words, bags, scores)
        return known[0] / (known[0] + 1)

    def _textbook(self, scorer: TextbookTerms, bags: Mapping[str, Bags]) -> Floats:
        found = []
        tables = self._counts.values()
        for counts, (_, terms, uses) in zip(tables, bags.values(), strict=True):
            known = counts.terms["uses"][terms] > counts.fewest
            found.append((uses[known], counts.dense(terms[known])))
        uses, dense = map(np.concatenate, zip(*found, strict=True))
        size = sum(int(each.sums["known"][0]) for each in tables)
        absences = 0 * self._rows
        for label, seen in enumerate(self._frequencies if self._block.model == "bernoulli" else ()):
            rows = self._rows[label] + scorer.alpha
            logs = (terms * math.log(rows - count) for count, terms in seen.items())
            absences[label] = sum(logs) + (size - seen.total()) * math.log(rows)
        entries = Entries(np.zeros(len(uses), np.int64), uses, dense, uses > 0)
        margins = Margins(
            size, np.sum([each.totals for each in tables], axis=0), self._rows, absences
        )
        return scores_of(self._block.model, scorer.model, entries, margins, 0 * self._rows[None])
