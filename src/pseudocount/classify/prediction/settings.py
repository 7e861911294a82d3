"""The settings of the text and table classifiers, and the feature blocks that they ask for."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, ClassVar, Self

import numpy as np

from pseudocount.classify.data.kinds import JOINED, TABLE, TEXT
from pseudocount.classify.features.base import Block
from pseudocount.classify.features.columns.block import ColumnsBlock
from pseudocount.classify.features.text.block import TextBlock
from pseudocount.classify.features.text.budget import DEFAULT_MEGABYTES, allowance
from pseudocount.classify.features.text.terms import MAX_NGRAM, Tokeniser, folded_words
from pseudocount.classify.features.vectors.block import VectorBlock
from pseudocount.classify.prediction.blocks import BlockSettings
from pseudocount.classify.prediction.model import whole
from pseudocount.classify.statistics.priors import EVIDENCE, checked_alpha
from pseudocount.classify.statistics.sample import Sample
from pseudocount.concurrency import cached_property
from pseudocount.counting.spans import Spans
from pseudocount.counting.vocabulary import Words64
from pseudocount.counting.words import DOTTED_I
from pseudocount.encoders.sources import Encoder
from pseudocount.errors import InputError
from pseudocount.io.dates import form_for
from pseudocount.io.options import Wanted, plain_name

TEXT_MODELS = ("auto", "multinomial", "bernoulli", "polya")
MAX_COLUMNS = 5_000
"""The limit on a table's inputs."""
_LEAST_HALF_LIFE = 10
"""A shorter one would leave too few rows to tune on."""
KINDS = ("numeric", "categorical", "date")
"""The types that a column can be given."""


class VectorSample(Sample):
    BYTES: ClassVar[int] = 20 * 2**20
    """The most that the rows for tuning may take."""


class EncodedSample(VectorSample):
    @staticmethod
    def hashes_of(contents: Spans) -> Words64:
        """Without the vector that ends each row, whose last digits depend on the processor."""
        ends = contents.data[np.maximum(contents.stops[:, None] - np.arange(4, 0, -1), 0)]
        stops = np.maximum(contents.stops - 4 - ends.view("<u4")[:, 0], contents.starts)
        return Sample.hashes_of(Spans(contents.data, contents.starts, stops))


@dataclass(frozen=True, kw_only=True)
class TermSettings(BlockSettings):
    """How texts are cut into terms. With `char_ngrams` of 0, tuning may still try some."""

    ngrams: int | None = None
    char_ngrams: int | None = None
    min_length: int = 1
    min_count: int = 1
    stop_words: tuple[str, ...] = ()
    vocabulary: tuple[str, ...] | None = None
    tries_characters: bool = True
    multi_label: bool = False
    embed: str | None = None
    encoder: Encoder | None = None
    """What `embed` was found to be."""
    memory: int = field(default=DEFAULT_MEGABYTES, compare=False)
    half_life: int | None = None
    """In rows."""

    @classmethod
    def of(cls, *, model: str = "auto", char_ngrams: int | None = None, **others: Any) -> Self:
        """From a user's keywords, among which a `char_ngrams` of 0 means none at all."""
        tries = char_ngrams != 0 or model != "auto"
        given = {"model": model, "char_ngrams": char_ngrams, **others}
        return cls(**given, tries_characters=tries)

    @property
    def has_vectors(self) -> bool:
        return bool(self.embed or getattr(self, "vector", ()))

    @property
    def sample_kind(self) -> type[Sample]:
        return EncodedSample if self.embed else VectorSample if self.has_vectors else Sample

    def _encoded(self, columns: tuple[str, ...]) -> list[Block]:
        return [VectorBlock(columns, self.encoder, self.multi_label)] if self.embed else []

    def _settle_classes(self) -> None:
        if self.has_vectors and not self.tuned:
            raise InputError("`embed=` and `vector=` go with `model=auto`.")
        if self.half_life is not None:
            if self.has_vectors:
                raise InputError("`half_life=` does not go with `embed=` or `vector=`.")
            self._settle(half_life=whole("half_life", self.half_life, _LEAST_HALF_LIFE, 10**12))
        if self.embed:
            found = Encoder(*self.encoder) if self.encoder else Encoder.named(self.embed)
            self._settle(embed=found.name, encoder=found)
        self._settle(class_alpha=checked_alpha("class_alpha", self.class_alpha, learnable=False))
        if self.multi_label and not self.tuned:
            raise InputError("Several labels a row need `model=auto`.")

    def _settle_terms(self) -> None:
        stop_words: Any = () if self.stop_words is None else self.stop_words
        if isinstance(stop_words, str) and stop_words == "english":
            from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

            stop_words = ENGLISH_STOP_WORDS
        ngrams = 1 + self.tuned if self.ngrams is None else self.ngrams
        self._settle(
            ngrams=whole("ngrams", ngrams, 1, MAX_NGRAM),
            char_ngrams=whole("char_ngrams", self.char_ngrams or 0, 0, MAX_NGRAM),
            min_length=whole("min_length", self.min_length, 1, 1000),
            min_count=whole("min_count", self.min_count, 1, 10**9),
            memory=whole("memory", self.memory, 1, 10**9),
            stop_words=folded_words("stop_words", stop_words),
        )
        if self.vocabulary is not None:
            self._settle(vocabulary=folded_words("vocabulary", self.vocabulary))

    def _text_block(self, column: str, model: str, alpha: float | str | None) -> TextBlock:
        lengths = self.min_length, self.ngrams or 1, self.char_ngrams or 0
        dotted = any(DOTTED_I in word for word in self.vocabulary or ())
        tokeniser = Tokeniser(self.stop_words, self.vocabulary, *lengths, dotted)
        tries = self.tries_characters and not self.char_ngrams and self.vocabulary is None
        room = allowance(self.memory) / len(getattr(self, "text", [column]))
        return TextBlock(
            column, tokeniser, model, alpha, self.min_count, tries and self.min_count == 1, room
        )


@dataclass(frozen=True)
class TextSettings(TermSettings):
    KIND: ClassVar[str] = TEXT

    model: str = "auto"
    alpha: float | str | None = None
    class_alpha: float = 1.0

    def __post_init__(self) -> None:
        if self.model not in TEXT_MODELS:
            raise InputError(
                f"For text, `model=` is one of {', '.join(TEXT_MODELS)}; not {self.model!r}."
            )
        default_alpha = EVIDENCE if self.model == "polya" else 1.0
        self._settle(alpha=self._checked_alpha(self.tuned, self.alpha, default_alpha))
        self._settle_classes()
        self._settle_terms()

    @cached_property
    def blocks(self) -> list[Block]:
        return [self._text_block(JOINED, self.model, self.alpha), *self._encoded((JOINED,))]


class TableSample(Sample):
    ROWS: ClassVar[int] = 20_000
    """The most rows for tuning."""
    TRIALS: ClassVar[int] = 20_000
    """The most of them that are scored leave-one-out."""


def _in_order(names: Iterable[str]) -> tuple[str, ...]:
    """Whatever order a file has its columns in, and however it writes their names."""
    return tuple(
        sorted(
            set(names), key=lambda name: (name.isdecimal() and len(name), plain_name(name), name)
        )
    )


@dataclass(frozen=True)
class TableSettings(TermSettings):
    """`columns` hold numbers, categories and dates. Each of `text` and `vector` is a block."""

    KIND: ClassVar[str] = TABLE

    columns: tuple[str, ...]
    model: str = "auto"
    alpha: float | str | None = None
    class_alpha: float = 1.0
    numeric: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    date: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    vector: tuple[str, ...] = ()
    date_format: str | None = None

    @property
    def sample_kind(self) -> type[Sample]:
        return super().sample_kind if self.text or self.vector else TableSample

    def __post_init__(self) -> None:
        if self.model not in ("auto", "plain"):
            raise InputError(
                f"For a table, `model=` is auto or plain, not {self.model!r}. "
                "For text, add `text=COL`."
            )
        if not 0 < len(self.columns) + len(self.text) + len(self.vector) <= MAX_COLUMNS:
            raise InputError(
                f"There are {len(self.columns):,} columns besides the label; "
                f"a table classifier takes from 1 to {MAX_COLUMNS:,}."
            )
        alpha = self._checked_alpha(self.tuned, self.alpha, 1.0)
        self._settle(columns=_in_order(self.columns), text=_in_order(self.text), alpha=alpha)
        self._settle(vector=_in_order(self.vector))
        if self.embed and not self.text:
            raise InputError("`embed=` encodes the columns that `text=` names.")
        if self.text:
            self._settle_terms()
        else:
            self._settle(stop_words=())
        self._settle_classes()
        for kind in KINDS:
            wanted = Wanted(dict.fromkeys(map(str, getattr(self, kind)), kind))
            found = wanted.locate(self.columns, "The table, less its label,").values()
            self._settle(**{kind: _in_order(self.columns[at] for at in found)})
        for first, second in combinations(KINDS, 2):
            if both := set(getattr(self, first)) & set(getattr(self, second)):
                raise InputError(f"Column {min(both)!r} cannot be both {first} and {second}.")
        if self.date and not self.tuned:
            raise InputError("`date=` goes with `model=auto`.")
        if self.date_format and not self.tuned:
            raise InputError("`date_format=` goes with `model=auto`.")
        if self.date_format and not form_for(self.date_format).has_year:
            raise InputError("For a table model, `date_format=` needs a year: %Y or %y.")

    @cached_property
    def blocks(self) -> list[Block]:
        columns = ColumnsBlock(
            self.columns,
            self.numeric,
            self.categorical,
            date=self.date,
            date_format=self.date_format,
            alpha=self.alpha,
            tuned=self.tuned,
        )
        model = "auto" if self.tuned else "multinomial"
        texts: list[Block] = [self._text_block(name, model, self.alpha) for name in self.text]
        vectors = [VectorBlock((name,), None, self.multi_label) for name in self.vector]
        others = [*texts, *vectors, *self._encoded(self.text)]
        return [columns, *others] if self.columns else others
