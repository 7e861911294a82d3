"""A table's cells as numbers and terms.

Every cell is counted for what it is, a number or a piece of text, whatever its column turns out to
be. A column's type can then be read off the counts, and does not depend on which rows came first.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from numpy.typing import NDArray

from pseudocount.classify.statistics.class_stats import check_sign
from pseudocount.classify.statistics.weights import Floats
from pseudocount.compat import format_3
from pseudocount.counting.spans import PADDING, Ids, Ints, Spans, buffers
from pseudocount.counting.vocabulary import Words64, content_hashes
from pseudocount.io.batch import Batch, Numbers
from pseudocount.io.numbers import is_missing
from pseudocount.io.options import Wanted
from pseudocount.io.spelling import MIXED, is_text, respelled

BOOLEANS = ("true", "false", "yes", "no")

_NUMBER_TERM = np.dtype([("column", "<u4"), ("mark", "u1"), ("value", "<f8")])
"""A term is its column, then a mark of 1 and a number's bin, or a mark of 0 and UTF-8 text."""
_PREFIX = 5
"""The bytes before a term's value: four for its column, and one for text or number."""
EXACT_BELOW = 2**17
"""Whole numbers below this size are bins of their own. Saved terms depend on it."""
DROPPED_BITS = 44
"""Other numbers keep 8 of their 52 bits of fraction. Saved terms depend on it."""
_IF_LABELS = "If they are labels, name it in `categorical=`."
_NAN = np.uint64(0x7FF8 << 48)
"""The bits of a quiet NaN. A text cell is a NaN with its hash in the other bits."""


def binned(numbers: Floats) -> Floats:
    """Small whole numbers as they are; others to their leading nine bits, about three digits."""
    bits = numbers.view(np.uint64) >> DROPPED_BITS << DROPPED_BITS | 1 << (DROPPED_BITS - 1)
    exact = (np.abs(numbers) < EXACT_BELOW) & (numbers == np.floor(numbers))
    return np.where(exact, numbers, bits.view(np.float64))


def number_terms(columns: Ints | int, numbers: Floats) -> Spans:
    size = _NUMBER_TERM.itemsize
    data = np.zeros(size * len(numbers) + PADDING, np.uint8)
    terms = data[:-PADDING].view(_NUMBER_TERM)
    terms["column"], terms["mark"], terms["value"] = columns, 1, binned(numbers)
    starts = size * np.arange(len(numbers))
    return Spans(data, starts, starts + size)


def text_terms(column: int, texts: pa.Array) -> pa.Array:
    prefix = np.array([(column, 0, 0)], _NUMBER_TERM).tobytes()[:_PREFIX]
    return arrow.binary_join_element_wise(prefix, texts.cast(pa.binary()), b"")


def texts_of(terms: pa.Array) -> pa.Array:
    """The inverse of `text_terms`."""
    return arrow.binary_slice(terms, _PREFIX, 2**31).view(pa.large_string())


def bin_bounds(number: float) -> tuple[float, float]:
    """The least and the greatest number whose bin this is."""
    if abs(number) < EXACT_BELOW and number.is_integer():
        return number, number
    bits = np.float64(number).view(np.uint64) >> DROPPED_BITS << DROPPED_BITS
    low, high = sorted(np.array([bits, bits + (2**DROPPED_BITS - 1)], np.uint64).view(np.float64))
    return low, high


def text_keys(terms: Spans) -> Words64:
    """What stands for a text cell in a row of numbers: a NaN that carries the term's hash."""
    return np.asarray(_NAN | content_hashes(terms) >> 13 | 1, np.uint64)


def missing(numbers: Floats) -> NDArray[np.bool_]:
    """Which of the `Encoded` numbers stand for neither a number nor a text."""
    return np.asarray(numbers.view(np.uint64) == _NAN)


class Terms(NamedTuple):
    """The column of each term, and its number if it has one."""

    columns: Ints
    numbers: Floats

    @classmethod
    def of(cls, strings: pa.Array) -> "Terms":
        data, offsets = buffers(strings)
        if np.diff(offsets).min(initial=_PREFIX) < _PREFIX:
            raise ValueError("a term is too short")
        places = np.minimum(offsets[:-1, None] + np.arange(_NUMBER_TERM.itemsize), len(data) - 1)
        fields = data[places].view(_NUMBER_TERM)[:, 0]
        numbers = np.where(fields["mark"] == 1, fields["value"], np.nan)
        return cls(fields["column"].astype(np.int64), numbers)


def term_texts(strings: pa.Array) -> list[str]:
    """Terms as a reader would write them, without their columns."""
    pairs = zip(strings.to_pylist(), Terms.of(strings).numbers.tolist(), strict=True)
    return [
        term[_PREFIX:].decode(errors="replace")
        if np.isnan(number)
        else f"{number:.{6 if number.is_integer() else 3}g}"
        for term, number in pairs
    ]


@dataclass(frozen=True)
class Encoded:
    """Columns × rows: each cell's number (else NaN), and the id of its term (else −1)."""

    numbers: Floats
    ids: Ids
    seconds: Mapping[int, Floats] = field(default_factory=dict)
    """For each column of dates."""
    unmentioned: frozenset[int] = frozenset()
    """The columns that a query left out, which is not the same as their being missing."""
    beyond: Mapping[int, NDArray[np.bool_]] = field(default_factory=dict)
    """In a whole query, which numbers of each column were outside its training range."""

    def __getitem__(self, rows: slice | Ints) -> "Encoded":
        seconds = {at: each[rows] for at, each in self.seconds.items()}
        return Encoded(self.numbers[:, rows], self.ids[:, rows], seconds, self.unmentioned)


@dataclass(frozen=True)
class ColumnEncoder:
    """Some columns, and those among them whose type was given."""

    columns: tuple[str, ...]
    numeric: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    aliases: Mapping[bytes, bytes] = field(default_factory=dict)
    """Terms that a model knows under another spelling; see `other_spellings`."""
    date: tuple[str, ...] = ()
    named_like_missing: tuple[str, ...] = ("na", "none")
    """Categories, in a column that was said to hold categories."""
    date_format: str | None = None
    format_2_cells: bool = False
    """Whether dates are as `compat.format_2` has them, and units, brackets and ranks unread."""
    format_3_cells: bool = False
    """Whether cells with no digit count against a column of numbers; see `compat.format_3`."""
    signs: Mapping[str, str] = field(default_factory=dict)
    """The currency in which a model learned each column of amounts."""

    def find(self, batch: Batch) -> dict[int, str]:
        """The batch's name for each of the columns that it has."""
        names = list(batch.columns)
        found = Wanted(optional=self.columns).locate(names, batch.source)
        return {at: names[found[name]] for at, name in enumerate(self.columns) if name in found}

    def encode(self, batch: Batch, identify: Callable[[Spans], Ids]) -> Encoded:
        """A NaN in `numbers` is one of `text_keys`, unless the cell is missing."""
        names = self.find(batch)
        numbers = np.full((len(self.columns), len(batch)), _NAN).view(np.float64)
        ids = np.full(numbers.shape, -1, np.int32)
        for column, name in names.items():
            wanted = self.columns[column]
            if wanted in self.numeric:
                texts = batch.digitless(name)
                values = batch.with_survey([name]).numbers(name)
            elif wanted in (*self.categorical, *self.date) or pa.types.is_boolean(
                batch.columns[name].type
            ):
                values = np.full(len(batch), np.nan)
                texts = np.ones(len(batch), np.bool_)
            else:
                values, texts = self._numbers_and_texts(batch, name)
            finite = np.isfinite(values)
            # A few prices among words are no column of amounts.
            are_amounts = wanted in (*self.numeric, *self.signs) or finite.sum() > texts.sum()
            is_checked = are_amounts and finite.any() and not self.format_3_cells
            if is_checked and (sign := batch.currency(name, _IF_LABELS)):
                check_sign(self.signs, wanted, sign)
            numbers[column, finite] = values[finite] + 0.0  # −0 is 0
            ids[column, finite] = identify(number_terms(column, numbers[column, finite]))
            if texts.any():
                kept = self.named_like_missing if wanted in self.categorical else ()
                rows, terms, codes = _text_terms(batch, name, texts, column, self.aliases, kept)
                numbers[column].view(np.uint64)[rows] = text_keys(terms)[codes]
                ids[column, rows] = identify(terms)[codes]
        return Encoded(numbers, ids, {}, frozenset(range(len(numbers))) - names.keys())

    def _numbers_and_texts(self, batch: Batch, name: str) -> Numbers:
        values, texts = batch.numbers_and_others(name)
        column = batch.columns[name]
        if not self.format_3_cells or not (is_text(column) or column.type == MIXED):
            return values, texts
        unread = format_3.unread_brackets(batch.text(name), is_format_2=self.format_2_cells)
        return np.where(unread, np.nan, values), texts | unread


def _text_terms(
    batch: Batch,
    name: str,
    chosen: NDArray[np.bool_],
    column: int,
    aliases: Mapping[bytes, bytes],
    kept: tuple[str, ...],
) -> tuple[Ints, Spans, Ints]:
    """The chosen rows that are not missing, some terms, and which of them each row has."""
    encoded = (
        Batch(batch.source, {name: batch.columns[name]}, batch.rows, batch.notation)
        .filter(chosen)
        .codes(name)
    )
    distinct = pa.concat_arrays([encoded.dictionary.cast(pa.string()), pa.nulls(1, pa.string())])
    lowered = arrow.ascii_lower(distinct)
    distinct = arrow.if_else(arrow.is_in(lowered, pa.array(BOOLEANS)), lowered, distinct)
    present = ~np.asarray(is_missing(distinct)) | np.asarray(
        arrow.is_in(lowered, pa.array(kept, pa.string()))
    )
    terms = text_terms(column, distinct.filter(present))
    if aliases:
        terms = pa.array([aliases.get(term, term) for term in terms.to_pylist()], pa.binary())
    codes = np.asarray(encoded.indices.fill_null(len(distinct) - 1))
    filled = present[codes]
    return np.flatnonzero(chosen)[filled], Spans.of(terms), (np.cumsum(present) - 1)[codes[filled]]


def other_spellings(strings: pa.Array) -> dict[bytes, bytes]:
    """A model of 0.1.0 kept text as it was written, such as ``1.0`` for what is now ``1``."""
    texts = strings.filter(np.isnan(Terms.of(strings).numbers))
    written = texts_of(texts)
    now = respelled(written).cast(pa.large_binary())
    changed = arrow.not_equal(now, written.view(pa.large_binary()))
    known = set(texts.to_pylist()) if changed.true_count else set()
    pairs = zip(texts.filter(changed).to_pylist(), now.filter(changed).to_pylist(), strict=True)
    found = {old[:_PREFIX] + new: old for old, new in pairs}
    return {new: old for new, old in found.items() if new not in known}
