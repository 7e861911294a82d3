"""The text classifier."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from pseudocount.classify.counts import Counts
from pseudocount.classify.explanation import Explanation
from pseudocount.classify.model import Model
from pseudocount.classify.sample import Sample
from pseudocount.classify.stats import Stats
from pseudocount.classify.telling import telling_terms
from pseudocount.classify.text.plain import PlainScorer
from pseudocount.classify.text.settings import LENGTHS, UNIT, TextSettings
from pseudocount.classify.text.terms import WORDS, Texts, shown, text_pieces
from pseudocount.classify.text.tuned import TunedScorer, tune
from pseudocount.classify.text.views import VIEWS
from pseudocount.classify.tuning import Tuning
from pseudocount.classify.weights import Evidence, Floats
from pseudocount.counting.bags import bag
from pseudocount.counting.spans import buffers
from pseudocount.counting.threads import in_threads
from pseudocount.files.container import Saved


@dataclass(frozen=True, eq=False)
class TextModel(Model[TextSettings]):
    KIND = "text"
    SETTINGS = TextSettings

    @cached_property
    def known(self) -> dict[str, Counts]:
        """The counts of the terms that take part in a prediction, by family."""
        settings, known = self.settings, {}
        for family in settings.tokeniser.families:
            counts: Counts = self.stats.parts[family]
            known[family] = counts.only(counts.uses >= settings.min_count)
        if settings.vocabulary is not None and not settings.tuned:
            known[WORDS] = known[WORDS].including(settings.tokeniser.fixed_words)
        return known

    @cached_property
    def scorer(self) -> TunedScorer | PlainScorer:
        self.require_classes()
        if self.tuning:
            return TunedScorer.of(self.stats, self.known, self.tuning)
        return PlainScorer.of(self.settings, self.stats, self.known)

    @cached_property
    def _log_shares(self) -> Floats:
        return self.stats.log_shares(self.settings.class_alpha)

    def scores(self, inputs: Texts) -> Floats:
        self.prepared()
        pieces = text_pieces(inputs, row_cost=len(self.classes))
        return np.concatenate(list(in_threads(lambda piece: self._scores(inputs[piece]), pieces)))

    def _scores(self, texts: Texts) -> Floats:
        scores, evidence = self._evidence(texts)
        for _, each in evidence:
            each.add_to(scores)
        return scores

    def _evidence(self, texts: Texts) -> tuple[Floats, list[tuple[str, Evidence]]]:
        tokeniser, bags = self.settings.tokeniser, {}
        for family, spans, starts in tokeniser.terms(tokeniser.words(texts)):
            terms = self.known[family].terms
            bags[family] = bag(terms.find(spans), starts, len(terms))
        baseline, evidence = self.scorer.evidence(bags)
        return baseline + self._log_shares, evidence

    def explain(self, inputs: Texts) -> Explanation:
        baseline, evidence = self._evidence(inputs)
        terms = [
            pair
            for family, each in evidence
            for pair in zip(
                shown(family, self.known[family].terms.strings(each.terms)),
                each.by_term(),
                strict=True,
            )
        ]
        return Explanation.of(self.classes, baseline[0], terms)

    def telling(self, top: int) -> pa.Table:
        words = self.known[WORDS]
        return telling_terms(
            words.cells,
            words.documents,
            self.classes,
            lambda ids: shown(WORDS, words.terms.strings(ids)),
            top,
        )

    def size(self) -> dict[str, int]:
        return {family: len(counts.terms) for family, counts in self.known.items()}

    def _tune(self, sample: Sample) -> Tuning:
        return tune(self.settings, self.stats, self.known, sample)

    def _read_tuning(self, saved: Saved) -> Tuning:
        families = len(self.settings.tokeniser.families)
        return Tuning.from_saved(saved, {"views": (families, VIEWS)}, by_class=True)

    def _fault(self, stats: Stats) -> str | None:
        ceiling = stats.rows * (UNIT if self.settings.tuned else 1)
        for family in self.settings.tokeniser.families:
            counts: Counts = stats.parts[family]
            too_many = counts.documents.max(initial=0) > stats.rows.sum()
            if self.settings.model != "multinomial":
                too_many |= np.any(counts.cells.data > ceiling[counts.cells.indices])
            if too_many:
                return "a word would be in more documents than there are"
        return None

    def _damage(self) -> str | None:
        if LENGTHS in self.stats.parts:
            data, offsets = buffers(self.stats.parts[LENGTHS].terms.strings())
            if np.any(np.diff(offsets) != 8) or np.any(data.view("<i8") < 0):
                return "its document lengths are wrong"
        return None
