"""A text classifier's settings, and the one pass that counts its training texts."""

import functools
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pseudocount.classify.counts import Counter, Counts
from pseudocount.classify.labels import LabelCodes
from pseudocount.classify.model import Examples, Settings, whole
from pseudocount.classify.priors import EVIDENCE, checked_alpha
from pseudocount.classify.sample import Sample, Sampler
from pseudocount.classify.stats import Part, Stats
from pseudocount.classify.text.terms import (
    MAX_NGRAM,
    WORDS,
    Texts,
    Tokeniser,
    folded_words,
    text_pieces,
)
from pseudocount.counting.spans import PADDING, Ints, Spans
from pseudocount.counting.threads import in_threads
from pseudocount.errors import InputError

MODELS = ("auto", "multinomial", "bernoulli", "polya")
LENGTHS = "lengths"
UNIT = 2**20
"""A weight of 1. Fractional weights are kept in fixed point, so that they subtract exactly."""


def document_weights(distinct: Ints) -> Ints:
    """1 / √(distinct terms), so that a long document does not drown the short ones."""
    return np.rint(UNIT / np.sqrt(np.maximum(distinct, 1))).astype(np.int64)


class _Counters:
    """Each thread has its own counter of words. The others are far larger, so two share one."""

    def __init__(self, names: list[str]) -> None:
        self._made: dict[str, list[Counter]] = {name: [Counter()] for name in names}
        self._threads: dict[int, int] = {}
        self._lock = threading.Lock()

    def of_this_thread(self) -> dict[str, Counter]:
        with self._lock:
            number = self._threads.setdefault(threading.get_ident(), len(self._threads))
            places = {name: number if name == WORDS else number // 2 for name in self._made}
            for name, made in self._made.items():
                if places[name] == len(made):
                    made.append(Counter())
            return {name: made[places[name]] for name, made in self._made.items()}

    def totals(self, classes: int) -> dict[str, Counts]:
        """Add up the counters, letting go of each as soon as it is read."""

        def total(made: list[Counter]) -> Counts:
            counts = in_threads(lambda _: made.pop().counts(classes), range(len(made)))
            return functools.reduce(lambda a, b: a.combined(b, 1), counts)

        return dict(zip(self._made, in_threads(total, self._made.values()), strict=True))


@dataclass(frozen=True)
class TextSettings(Settings):
    model: str = "auto"
    alpha: float | str | None = None
    class_alpha: float = 1.0
    ngrams: int | None = None
    char_ngrams: int = 0
    min_length: int = 1
    min_count: int = 1
    stop_words: tuple[str, ...] = ()
    vocabulary: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise InputError(
                f"For text, --model is one of {', '.join(MODELS)}; not {self.model!r}."
            )
        default_alpha = EVIDENCE if self.model == "polya" else 1.0
        ngrams = 1 + self.tuned if self.ngrams is None else self.ngrams
        checked = {
            "alpha": self._checked_alpha(self.tuned, self.alpha, default_alpha),
            "class_alpha": checked_alpha("class_alpha", self.class_alpha, learnable=False),
            "ngrams": whole("ngrams", ngrams, 1, MAX_NGRAM),
            "char_ngrams": whole("char_ngrams", self.char_ngrams, 0, MAX_NGRAM),
            "min_length": whole("min_length", self.min_length, 1, 1000),
            "min_count": whole("min_count", self.min_count, 1, 10**9),
            "stop_words": folded_words("stop_words", self.stop_words),
        }
        if self.vocabulary is not None:
            checked["vocabulary"] = folded_words("vocabulary", self.vocabulary)
        self._settle(**checked)

    @property
    def tuned(self) -> bool:
        return self.model == "auto"

    @cached_property
    def tokeniser(self) -> Tokeniser:
        ngrams = self.ngrams or 1
        return Tokeniser(
            self.stop_words, self.vocabulary, self.min_length, ngrams, self.char_ngrams
        )

    def parts(self) -> dict[str, type[Part]]:
        parts: dict[str, type[Part]] = dict.fromkeys(self._counted(), Counts)
        return parts | ({"sample": Sample} if self.tuned else {})

    def _counted(self) -> list[str]:
        return [*self.tokeniser.families, *([LENGTHS] if self.model == "polya" else [])]

    def count(self, examples: Examples, cutoff: int | None = None) -> Stats:
        labels, sampler = LabelCodes(), Sampler(Sample, cutoff)
        counters = _Counters(self._counted())

        def labelled_pieces() -> Iterator[tuple[Texts, Ints]]:
            for texts, batch_labels in examples:
                classes = labels.encode(batch_labels)
                yield from ((texts[piece], classes[piece]) for piece in text_pieces(texts))

        def count_piece(piece: tuple[Texts, Ints]) -> Sample | None:
            contents = self._count_into(counters.of_this_thread(), *piece)
            return sampler.candidates(contents, piece[1]) if self.tuned else None

        for candidates in in_threads(count_piece, labelled_pieces()):
            if candidates:
                sampler.add(candidates)

        parts: dict[str, Part] = {**counters.totals(len(labels.codes))}
        return Stats.of(labels, parts | ({"sample": sampler.sample()} if self.tuned else {}))

    def _count_into(self, counters: dict[str, Counter], texts: Texts, classes: Ints) -> Spans:
        """Count the texts, and return each as just its words."""
        words = self.tokeniser.words(texts)
        lengths = np.zeros(len(classes), np.int64)
        for family, spans, starts in self.tokeniser.terms(words):
            counter = counters[family]
            bags = counter.bags(spans, starts)
            weights = document_weights(bags.sizes()) if self.tuned else None
            counter.add(bags, classes, weights, repeats=self.model == "multinomial")
            lengths += np.diff(starts)
        if counter_of_lengths := counters.get(LENGTHS):
            data = np.append(lengths.astype("<i8").view(np.uint8), np.zeros(PADDING, np.uint8))
            each = np.arange(len(classes) + 1)
            spans = Spans(data, 8 * each[:-1], 8 * each[1:])
            counter_of_lengths.add(counter_of_lengths.bags(spans, each), classes)
        bounds = words.spaces[words.texts]
        return Spans(words.data, bounds[:-1], bounds[1:])
