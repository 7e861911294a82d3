"""The one pass that counts a column of texts."""

import functools
import threading

import numpy as np

from pseudocount.classify.copies import Counts
from pseudocount.classify.features.text.terms import LENGTHS, WORDS, Texts, TextTerms
from pseudocount.classify.features.text.views import document_weights
from pseudocount.classify.term_counts import TermCounter, TermCounts
from pseudocount.counting.spans import PADDING, Ints, Spans
from pseudocount.counting.threads import in_threads
from pseudocount.io.batch import Batch
from pseudocount.io.options import Wanted


class TextCounter:
    """Each thread has its own counter of words. The others are far larger, so two share one."""

    def __init__(self, terms: TextTerms) -> None:
        self._terms = terms
        self._made: dict[str, list[TermCounter]] = {name: [TermCounter()] for name in terms.counted}
        self._threads: dict[int, int] = {}
        self._lock = threading.Lock()

    def read(self, batch: Batch) -> Texts:
        if self._terms.column:
            Wanted({self._terms.column: "text"}).locate(list(batch.columns), batch.source)
        return self._terms.read(batch)

    def _of_this_thread(self) -> dict[str, TermCounter]:
        with self._lock:
            number = self._threads.setdefault(threading.get_ident(), len(self._threads))
            places = {name: number if name == WORDS else number // 2 for name in self._made}
            for name, made in self._made.items():
                if places[name] == len(made):
                    made.append(TermCounter())
            return {name: made[places[name]] for name, made in self._made.items()}

    def parts(self, classes: int) -> dict[str, TermCounts]:
        """Add up the counters, letting go of each as soon as it is read."""

        def total(made: list[TermCounter]) -> TermCounts:
            counts = in_threads(lambda _: made.pop().counts(classes), range(len(made)))
            return functools.reduce(lambda a, b: a.combined(b, 1), counts)

        names = map(self._terms.named, self._made)
        return dict(zip(names, in_threads(total, self._made.values()), strict=True))

    def count(self, texts: Texts, classes: Ints, copies: Counts | None = None) -> Spans:
        """Count the texts, and return each as just its words."""
        counters, tokeniser, model = (
            self._of_this_thread(),
            self._terms.tokeniser,
            self._terms.model,
        )
        words = tokeniser.words(texts)
        lengths = np.zeros(len(classes), np.int64)
        for family, spans, starts in tokeniser.terms(words):
            counter = counters[family]
            bags = counter.bags(spans, starts)
            weights = document_weights(bags.sizes()) if model == "auto" else None
            counter.add(bags, classes, copies, weights, repeats=model == "multinomial")
            lengths += np.diff(starts)
        if counter_of_lengths := counters.get(LENGTHS):
            data = np.append(lengths.astype("<i8").view(np.uint8), np.zeros(PADDING, np.uint8))
            each = np.arange(len(classes) + 1)
            spans = Spans(data, 8 * each[:-1], 8 * each[1:])
            counter_of_lengths.add(counter_of_lengths.bags(spans, each), classes, copies)
        bounds = words.spaces[words.texts]
        return Spans(words.data, bounds[:-1], bounds[1:])
