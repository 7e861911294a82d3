"""Knowing an input by its cells, whatever its name or format, so that it is not counted twice.

Fingerprints are saved with the counts, so the hashes here must never change.

An input is known by a 64-bit hash of its rows, in any order. Inputs that only overlap, or rows cut
into other files, are not recognised. A classifier hashes the labels, weights and columns that it
learns from, and remembers an input until it is forgotten; `partial_fit` and `learn_one` neither
check nor remember. A state file hashes every column, so two days with equal counts differ by their
date. Where most rows are repeats, as in a lone column of 0 and 1, their order counts too. A file
saved before format 4 remembers only what it is given from then on.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from numpy.typing import NDArray

from pseudocount.counting.spans import Spans, buffers
from pseudocount.errors import InputError
from pseudocount.io import fingerprints
from pseudocount.io.container import Arrays, Saved
from pseudocount.io.numbers import is_missing
from pseudocount.io.spelling import MIXED, is_text, respelled, spelled

Words64 = NDArray[np.uint64]

MOST_INPUTS = 10_000
"""The latest inputs that are remembered: 80 kB, and over a year of hourly runs."""
IF_MEANT = "Nothing was changed. If that is meant, pass `again=True`."

_WORD = 2**64
_ODD = 0x9E3779B97F4A7C15
_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)$"
_HEAD = 64
"""How many cells a cast is tried on, before the whole column."""
_LONGEST_VALUE = 40
"""A cell of more bytes is no number or date, and has no other spelling."""
_SKETCH = 64
"""How many of the least hashes are kept, as a random sample of the rows."""


def row_hashes(columns: Iterable[pa.Array]) -> Words64:
    """A hash of each row. A value has the same one as text and as a number, date or boolean.

    >>> (row_hashes([pa.array(["1.50", "NA"])]) == row_hashes([pa.array([1.5, None])])).tolist()
    [True, True]
    """
    first, *others = map(_cell_hashes, columns)
    hashes = _mixed(first)
    for cells in others:
        hashes = _mixed(hashes ^ cells)
    return hashes


def _mixed(words: Words64) -> Words64:
    words = fingerprints.scrambled(words + np.uint64(1))
    return words ^ (words >> np.uint64(29))


def _cell_hashes(column: pa.Array) -> Words64:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _cell_hashes(column.dictionary_decode())
    if pa.types.is_integer(kind) or kind == pa.float64():
        return _number_hashes(column)
    if pa.types.is_nested(kind) and hasattr(kind, "value_type"):
        return _list_hashes(column)
    if (pa.types.is_nested(kind) and kind != MIXED) or "binary" in str(kind):
        return _long_hashes(pa.array(map(repr, column.to_pylist()), pa.large_string()))
    if pa.types.is_floating(kind):
        return _number_hashes(column.cast(pa.float32()).cast(pa.string()))
    return _text_hashes(column if is_text(column) else spelled(column))


def _number_hashes(column: pa.Array) -> Words64:
    """A missing number, like any missing cell, is 0."""
    numbers = np.asarray(column.cast(pa.float64(), safe=False)) + 0.0  # −0 is 0
    return np.where(np.isnan(numbers), np.uint64(0), ~numbers.view(np.uint64))


def _list_hashes(lists: pa.Array) -> Words64:
    sizes = np.asarray(arrow.list_value_length(lists).fill_null(0), np.int64)
    ends, items = np.cumsum(sizes), lists.flatten()
    if pa.types.is_floating(items.type):  # vectors are single precision, however they are stored
        items = items.cast(pa.float32(), safe=False).cast(pa.float64())
    places = np.arange(len(items)) - np.repeat(ends - sizes, sizes)
    hashes = _mixed(_mixed(_cell_hashes(items)) + places.astype(np.uint64))
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashes)])
    return np.asarray(sums[ends] - sums[ends - sizes])


def _text_hashes(texts: pa.Array) -> Words64:
    with suppress(pa.ArrowInvalid):
        texts[:_HEAD].cast(pa.float64())  # a cast that fails takes as long as one that works
        return _number_hashes(texts)
    texts = arrow.ascii_trim_whitespace(texts.fill_null(""))
    short = np.diff(buffers(texts)[1]) <= _LONGEST_VALUE
    hashes = np.empty(len(texts), np.uint64) if short.all() else _long_hashes(texts)
    encoded = arrow.dictionary_encode(texts.filter(short))
    values = respelled(encoded.dictionary)
    is_number = np.asarray(arrow.match_substring_regex(values, _NUMBER))
    distinct = fingerprints.hashes(values).view(np.uint64)
    distinct[is_number] = _number_hashes(values.filter(is_number))
    distinct[np.asarray(is_missing(values))] = 0
    hashes[short] = distinct[np.asarray(encoded.indices)]
    return hashes


def _long_hashes(texts: pa.Array) -> Words64:
    """Numba is slow to import, and most tables of counts have no long text."""
    from pseudocount.counting.vocabulary import content_hashes

    return content_hashes(Spans.of(texts))


@dataclass(frozen=True)
class Fingerprint:
    """Of a run of rows with the hashes h₀, h₁ and so on. Adding two joins the runs."""

    rows: int
    any_order: int
    """Σ hᵢ, modulo 2⁶⁴."""
    in_order: int
    """Σ hᵢ · aⁱ⁺¹, for an odd a."""
    least: tuple[int, ...]

    @classmethod
    def of(cls, hashes: Words64) -> Self:
        powers = np.cumprod(np.full(len(hashes), _ODD, np.uint64))
        least = np.partition(hashes, _SKETCH)[:_SKETCH] if len(hashes) > _SKETCH else hashes
        return cls(len(hashes), int(hashes.sum()), int(hashes @ powers), tuple(least.tolist()))

    def __add__(self, later: "Fingerprint") -> "Fingerprint":
        return Fingerprint(
            self.rows + later.rows,
            (self.any_order + later.any_order) % _WORD,
            (self.in_order + pow(_ODD, self.rows, _WORD) * later.in_order) % _WORD,
            tuple(sorted(self.least + later.least)[:_SKETCH]),
        )

    @property
    def identity(self) -> int:
        """Where most rows repeat, as 0 and 1 do, two inputs may well differ in order alone."""
        return self.in_order if 2 * len(set(self.least)) <= len(self.least) else self.any_order


@dataclass
class Fingerprints:
    """Each input's, under the name that messages give it. Those of a cluster's parts add up."""

    by_name: dict[str, Fingerprint] = field(default_factory=dict)

    def add(self, name: str, columns: Iterable[pa.Array]) -> None:
        self._join(name, Fingerprint.of(row_hashes(columns)))

    def in_any_order(self) -> dict[str, int]:
        return {name: each.any_order for name, each in self.by_name.items()}

    def _join(self, name: str, later: Fingerprint) -> None:
        self.by_name[name] = self.by_name[name] + later if name in self.by_name else later

    def __add__(self, later: "Fingerprints") -> "Fingerprints":
        both = Fingerprints(dict(self.by_name))
        for name, each in later.by_name.items():
            both._join(name, each)
        return both


@dataclass(frozen=True)
class SeenInputs:
    """One number for each input that has been counted, oldest first."""

    numbers: tuple[int, ...] = ()

    def plus(self, numbers: Iterable[int]) -> "SeenInputs":
        return SeenInputs((*self.numbers, *numbers)[-MOST_INPUTS:])

    def minus(self, numbers: Iterable[int]) -> "SeenInputs":
        """An input that was counted twice must be taken away twice."""
        return SeenInputs(tuple((Counter(self.numbers) - Counter(numbers)).elements()))

    def refuse_repeats(self, inputs: Mapping[str, int], holder: str) -> None:
        """`inputs` has the number of each new input, by its name."""
        earlier = dict.fromkeys(self.numbers, f"{holder} has already counted")
        for name, number in inputs.items():
            if number in earlier:
                raise InputError(
                    f"{earlier[number]} the rows of {name}, so they would count twice. {IF_MEANT}"
                )
            earlier[number] = f"{name} also has"

    def arrays(self) -> Arrays:
        return {"inputs": np.array(self.numbers, np.uint64)} if self.numbers else {}

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        if "inputs" not in saved.arrays:
            return cls()
        return cls(tuple(saved.array("inputs", np.uint64, None).tolist()))
