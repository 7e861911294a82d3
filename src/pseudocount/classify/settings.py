"""The settings of the text and table classifiers, and the feature blocks that they ask for."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

from pseudocount.classify.blocks import BlockSettings
from pseudocount.classify.features.base import Block
from pseudocount.classify.features.columns.block import ColumnsBlock
from pseudocount.classify.features.text.block import TextBlock
from pseudocount.classify.features.text.terms import MAX_NGRAM, Tokeniser, folded_words
from pseudocount.classify.model import whole
from pseudocount.classify.priors import EVIDENCE, checked_alpha
from pseudocount.classify.sample import Sample
from pseudocount.concurrency import cached_property
from pseudocount.errors import InputError
from pseudocount.io.options import Wanted, plain_name

JOINED = ""
"""The column that a text classifier reads: all its inputs, joined. No file has this name."""
TEXT_MODELS = ("auto", "multinomial", "bernoulli", "polya")
MAX_COLUMNS = 5_000


@dataclass(frozen=True)
class TextSettings(BlockSettings):
    KIND = "text"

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
        if self.model not in TEXT_MODELS:
            raise InputError(
                f"For text, `model=` is one of {', '.join(TEXT_MODELS)}; not {self.model!r}."
            )
        stop_words: Any = () if self.stop_words is None else self.stop_words
        if isinstance(stop_words, str) and stop_words == "english":
            from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

            stop_words = ENGLISH_STOP_WORDS
        default_alpha = EVIDENCE if self.model == "polya" else 1.0
        ngrams = 1 + self.tuned if self.ngrams is None else self.ngrams
        checked = {
            "alpha": self._checked_alpha(self.tuned, self.alpha, default_alpha),
            "class_alpha": checked_alpha("class_alpha", self.class_alpha, learnable=False),
            "ngrams": whole("ngrams", ngrams, 1, MAX_NGRAM),
            "char_ngrams": whole("char_ngrams", self.char_ngrams, 0, MAX_NGRAM),
            "min_length": whole("min_length", self.min_length, 1, 1000),
            "min_count": whole("min_count", self.min_count, 1, 10**9),
            "stop_words": folded_words("stop_words", stop_words),
        }
        if self.vocabulary is not None:
            checked["vocabulary"] = folded_words("vocabulary", self.vocabulary)
        self._settle(**checked)

    @cached_property
    def blocks(self) -> list[Block]:
        tokeniser = Tokeniser(
            self.stop_words, self.vocabulary, self.min_length, self.ngrams or 1, self.char_ngrams
        )
        return [TextBlock(JOINED, tokeniser, self.model, self.alpha, self.min_count)]


class TableSample(Sample):
    ROWS: ClassVar[int] = 20_000


def _in_order(names: Iterable[str]) -> tuple[str, ...]:
    """Whatever order a file has its columns in, and however it writes their names."""
    return tuple(
        sorted(
            set(names), key=lambda name: (name.isdecimal() and len(name), plain_name(name), name)
        )
    )


@dataclass(frozen=True)
class TableSettings(BlockSettings):
    KIND, SAMPLE = "table", TableSample

    columns: tuple[str, ...]
    model: str = "auto"
    alpha: float | str | None = None
    class_alpha: float = 1.0
    numeric: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.model not in ("auto", "plain"):
            raise InputError(
                f"For a table, `model=` is auto or plain, not {self.model!r}. "
                "For text, add `text=COL`."
            )
        if not 0 < len(self.columns) <= MAX_COLUMNS:
            raise InputError(
                f"There are {len(self.columns):,} columns besides the label; "
                f"a table classifier takes from 1 to {MAX_COLUMNS:,}."
            )
        alpha = self._checked_alpha(self.tuned, self.alpha, 1.0)
        self._settle(columns=_in_order(self.columns), alpha=alpha)
        self._settle(class_alpha=checked_alpha("class_alpha", self.class_alpha, learnable=False))
        for kind in ("numeric", "categorical"):
            wanted = Wanted(dict.fromkeys(map(str, getattr(self, kind)), kind))
            found = wanted.locate(self.columns, "The table, less its label,").values()
            self._settle(**{kind: _in_order(self.columns[at] for at in found)})
        if both := set(self.numeric) & set(self.categorical):
            raise InputError(f"Column {min(both)!r} cannot be both numeric and categorical.")

    @cached_property
    def blocks(self) -> list[Block]:
        return [ColumnsBlock(self.columns, self.numeric, self.categorical, alpha=self.alpha)]
