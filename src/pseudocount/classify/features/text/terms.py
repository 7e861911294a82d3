"""From texts to their terms: words, runs of words and runs of characters."""

import math
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from pseudocount.classify.features.text import budget
from pseudocount.classify.statistics.term_counts import TermCounts
from pseudocount.concurrency import cached_property
from pseudocount.counting.bags import Bags, bag
from pseudocount.counting.spans import Ints, Spans, buffers
from pseudocount.counting.vocabulary import Vocabulary
from pseudocount.counting.words import DOTTED_I, UNKNOWN, Words, split, split_one
from pseudocount.errors import InputError
from pseudocount.io import limits
from pseudocount.io.batch import Batch
from pseudocount.io.frames import as_column
from pseudocount.io.options import Wanted
from pseudocount.io.spelling import spelled

WORDS = "words"
WORD_NGRAMS = "word_ngrams"
CHARACTER_NGRAMS = "character_ngrams"
LENGTHS = "lengths"
TRIED = "tried_characters"
"""The family of runs of characters that were not counted, but taken from the sample."""
TRIED_CHARACTERS = 4
"""The longest of them."""
MAX_NGRAM = 10
"""The limit on a run of words or characters."""

_ROW_COST = 32
"""The work of a text beyond its length, in bytes."""

Texts: TypeAlias = pa.Array | Sequence[Any]
"""A list is converted a piece at a time, while other pieces are being counted."""


def folded_words(name: str, given: Iterable[str]) -> tuple[str, ...]:
    """A list of words as the tokeniser would find them, sorted."""
    if isinstance(given, str):
        raise InputError(f"`{name}=` must be a list of words, not one string.")
    joined = split(pa.array([" ".join(given)])).joined()
    return tuple(sorted(set(joined[0].as_py().decode().split())))


@dataclass(frozen=True)
class Tokeniser:
    stop_words: tuple[str, ...]
    vocabulary: tuple[str, ...] | None
    min_length: int
    ngrams: int
    char_ngrams: int
    dotted: bool = False
    """Whether ``İ`` keeps its dot, as it does in a model whose words already have it."""
    suffixes: bool = True
    """Whether ``C++`` and ``C#`` keep their signs; see `compat.format_3`."""

    @cached_property
    def families(self) -> list[str]:
        wanted = {WORDS: True, WORD_NGRAMS: self.ngrams > 1, CHARACTER_NGRAMS: self.char_ngrams}
        return [family for family, present in wanted.items() if present]

    @cached_property
    def fixed_words(self) -> Vocabulary:
        return Vocabulary.of(pa.array([*(self.vocabulary or ()), UNKNOWN]))

    @cached_property
    def _stop_words(self) -> Vocabulary:
        return Vocabulary.of(
            pa.array(
                sorted(
                    {*self.stop_words, *(word.replace(DOTTED_I, "i") for word in self.stop_words)}
                )
            )
        )

    def costs(self, texts: Texts) -> Ints:
        """Such that a piece has about as many terms, however long its runs of characters are."""
        return text_costs(texts) * max(self.char_ngrams, 1)

    def words(self, texts: Texts | str) -> Words:
        """The words that count: not stop words, long enough, and unknown unless listed."""
        if isinstance(texts, str):
            words = split_one(texts, self.suffixes)
        else:
            words = split(as_strings(texts), self.suffixes)
        if not (self.dotted or (isinstance(texts, str) and texts.isascii())):
            words = words.undotted()
        if not self.stop_words and self.vocabulary is None and self.min_length == 1:
            return words
        spans = words.spans()
        keep = np.ones(len(spans.starts), np.bool_)
        if self.stop_words:
            keep &= self._stop_words.find(spans) < 0
        if self.min_length > 1:
            keep &= words.lengths() >= self.min_length
        unlisted = ~keep if self.vocabulary is None else self.fixed_words.find(spans) < 0
        return words.edited(keep, unlisted)

    def terms(self, words: Words) -> Iterator[tuple[str, Spans, Ints]]:
        """Each family's terms, and where each text's terms begin among them."""
        yield WORDS, words.spans(), words.texts
        if self.ngrams > 1:
            yield WORD_NGRAMS, *words.word_ngrams(self.ngrams)
        if self.char_ngrams:
            yield CHARACTER_NGRAMS, *words.character_ngrams(self.char_ngrams)


@dataclass(frozen=True)
class TextTerms:
    """Which column holds the texts, and how their terms are found and weighed."""

    column: str
    tokeniser: Tokeniser
    model: str = "auto"
    alpha: float | str | None = None
    min_count: int = 1
    tries_characters: bool = False
    room: float = math.inf
    """The bytes that its counts may take."""

    def within_budget(
        self, counts: Mapping[str, TermCounts], share: float = 1
    ) -> dict[str, TermCounts]:
        """By family."""
        terms = {family: counts[family] for family in self.tokeniser.families}
        return {**counts, **budget.within(terms, share * self.room)}

    def named(self, name: str) -> str:
        """One of its parts, arrays or words, told apart from those of other columns."""
        return f"{self.column}: {name}" if self.column else name

    @property
    def counted(self) -> list[str]:
        return [*self.tokeniser.families, *([LENGTHS] if self.model == "polya" else [])]

    def read(self, batch: Batch) -> Texts:
        """A column that a query does not mention has empty texts."""
        name = self.column
        if name not in batch.columns:
            if not (found := Wanted(optional=[name]).locate(list(batch.columns), batch.source)):
                return pa.repeat("", len(batch))
            name = list(batch.columns)[found[name]]
        column = batch.columns[name]
        return column if isinstance(column, list) else batch.text(name)

    def bags(self, words: Words, known: Mapping[str, TermCounts]) -> dict[str, Bags]:
        """The known terms of each text, by family."""
        found = self.tokeniser.terms(words)
        return {
            family: bag(known[family].terms.find(spans), starts, len(known[family].terms))
            for family, spans, starts in found
        }


def text_costs(texts: Texts) -> Ints:
    if isinstance(texts, pa.Array):
        sizes = np.diff(buffers(texts)[1])
    else:
        sizes = np.array([len(text) if isinstance(text, str) else 0 for text in texts], np.int64)
    if sizes.max(initial=0) > limits.ROW_BYTES:
        raise InputError(
            f"Text {sizes.argmax() + 1} is over the limit of {limits.ROW_BYTES >> 20} MB."
        )
    return sizes + _ROW_COST


def as_strings(texts: Texts) -> pa.Array:
    column = as_column(texts)
    try:
        return spelled(column)
    except (pa.ArrowException, UnicodeError) as error:
        raise InputError(
            f"Expected one string for each text, in UTF-8; not {column.type}."
        ) from error


def shown(family: str, terms: pa.Array) -> list[str]:
    """Terms as a reader would write them. Runs of characters are set in brackets."""
    names = [
        unicodedata.normalize("NFC", term.decode(errors="replace")) for term in terms.to_pylist()
    ]
    names = [name.replace(UNKNOWN, "<unknown>") for name in names]
    return [f"[{name}]" for name in names] if family in (CHARACTER_NGRAMS, TRIED) else names
