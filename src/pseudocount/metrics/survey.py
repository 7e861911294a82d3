"""What only a whole column can show: whether it holds numbers, counts, or counts without zeros.

Each batch gives a census of its cells. Censuses add, like any stats, and the sum is validated once,
so the verdict does not depend on how the table was cut.
"""

import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Self, TypeVar

import numpy as np
import pyarrow.compute as arrow

from pseudocount.errors import InputError, warn
from pseudocount.formats import compact, counted, tallied
from pseudocount.io.batch import Batch
from pseudocount.io.options import Wanted
from pseudocount.io.source import Source
from pseudocount.metrics import cells
from pseudocount.metrics.base import Estimand
from pseudocount.metrics.blanks import Blanks, Fill
from pseudocount.scorer import MISSING

T = TypeVar("T")

_MOST_SPELLINGS = 10_000
"""A column with more different words than this is text, whatever else it holds."""


@dataclass(frozen=True)
class ColumnCensus:
    numbers: int = 0
    words: Counter[str] = field(default_factory=Counter)
    """The cells that have text but no digit, by spelling."""
    largest: float = 0.0
    """Of a column of counts, apart from any percentages."""
    fraction: float | None = None
    """The first count that is not whole."""

    @classmethod
    def of(cls, batch: Batch, name: str, is_count: bool) -> Self:
        values, _ = batch.numbers_and_others(name, counts=is_count)
        digitless, words = batch.digitless(name), Counter[str]()
        if digitless.any():
            spellings = arrow.utf8_trim_whitespace(batch.text(name).filter(digitless))
            found = spellings.value_counts().flatten()
            words.update(dict(zip(*(each.to_pylist() for each in found), strict=True)))
        numbers = len(batch) - int(np.isnan(values).sum())
        if not is_count:
            return cls(numbers, words)
        fractions = cells.fractions_in(batch, name)
        if fractions.any():
            is_share = cells.are_percentages(batch, name)
            values, fractions = values[~is_share], fractions[~is_share]
        fraction = float(values[fractions.argmax()]) if fractions.any() else None
        return cls(numbers, words, float(np.fmax.reduce(values, initial=0)), fraction)

    def __add__(self, other: Self) -> "ColumnCensus":
        return ColumnCensus(
            self.numbers + other.numbers,
            self.words + other.words,
            max(self.largest, other.largest),
            other.fraction if self.fraction is None else self.fraction,
        )

    def check_numbers(self, name: str) -> None:
        """One code may fill most of a column, as in a league table. Several words may not."""
        sizes = [size for word, size in self.words.most_common() if word.lower() not in MISSING]
        is_text = len(sizes) > _MOST_SPELLINGS or sum(sizes[1:]) > self.numbers
        if is_text or (sizes and not self.numbers):
            raise InputError(
                f"Column {name!r} is not a column of numbers: it has "
                f"{counted(self.numbers, 'number')} beside {tallied(self.words)}."
            )

    def check_counts(self, name: str) -> None:
        if self.fraction is not None and self.largest <= 1:
            raise InputError(
                f"{compact(self.fraction)} in column {name!r} is not a count, and the whole column "
                "lies within 0 to 1. Is it a rate? Give the counts, or write a share of the trials "
                "as text with a % sign, as a spreadsheet does when it saves CSV."
            )

    def notes(self, name: str) -> Iterator[str]:
        if self.words:
            total = self.words.total()
            yield (
                f"In column {name!r}, {counted(total, 'cell')} with no digit "
                f"{'is' if total == 1 else 'are'} missing: {tallied(self.words)}."
            )
        if self.fraction is not None:
            yield (
                f"Column {name!r} has fractions, such as {compact(self.fraction)}, which were read "
                "as counts. If they are percentages of the trials, write them with a % sign."
            )


@dataclass(frozen=True)
class _Surveyed(Generic[T]):
    """A part's result, and the census of its cells."""

    result: T
    columns: dict[str, ColumnCensus]
    blanks: list[Blanks]

    def __add__(self, other: Self) -> "_Surveyed[T]":
        return _Surveyed(
            operator.add(self.result, other.result),
            {name: own + other.columns[name] for name, own in self.columns.items()},
            [own + theirs for own, theirs in zip(self.blanks, other.blanks, strict=True)],
        )


@dataclass(frozen=True)
class Survey:
    """The columns to read as numbers, and whether each holds counts.

    In the batches that it passes on, a cell of these columns that has no digit is missing, and
    successes and events may be fractions. Without a survey to report them, both are errors.
    """

    columns: Mapping[str, bool]
    unfilled: tuple[Estimand[Any], ...] = ()
    """The estimands whose blanks the user has not explained."""

    @classmethod
    def of(
        cls, estimands: Iterable[tuple[Estimand[Any], Fill | None]], others: Iterable[str] = ()
    ) -> Self:
        """From each estimand with its fill, and any `others` such as covariates."""
        columns, unfilled = dict.fromkeys(others, False), []
        for estimand, fill in estimands:
            for name, is_count in estimand.numeric_columns.items():
                columns[name] = is_count or columns.get(name, False)
            if fill is None:
                unfilled.append(estimand)
        return cls(columns, tuple(unfilled))

    def total(self, source: Source, count: Callable[[Iterable[Batch]], T], wanted: Wanted) -> T:
        """``source.total(count, wanted)``, once the columns have passed review."""
        found = source.total(lambda batches: self._counted(count, batches), wanted)
        return self._validated(found)

    def read(self, count: Callable[[Iterable[Batch]], T], batches: Iterable[Batch]) -> T:
        """``count(batches)``, once the columns have passed review."""
        return self._validated(self._counted(count, batches))

    def _counted(
        self, count: Callable[[Iterable[Batch]], T], batches: Iterable[Batch]
    ) -> _Surveyed[T]:
        columns = dict.fromkeys(self.columns, ColumnCensus())
        blanks = [Blanks()] * len(self.unfilled)

        def surveyed(batch: Batch) -> Batch:
            names = []
            for name, is_count in self.columns.items():
                if not cells.are_outcomes(batch, name, counts=is_count):
                    names.append(name)
                    columns[name] += ColumnCensus.of(batch, name, is_count)
                    if len(columns[name].words) > _MOST_SPELLINGS:
                        columns[name].check_numbers(name)
            for at, estimand in enumerate(self.unfilled):
                blanks[at] = blanks[at].with_batch(estimand, batch)
            return batch.with_survey(names)

        return _Surveyed(count(map(surveyed, batches)), columns, blanks)

    def _validated(self, found: _Surveyed[T]) -> T:
        for name, column in found.columns.items():
            column.check_numbers(name)
            column.check_counts(name)
        for estimand, blanks in zip(self.unfilled, found.blanks, strict=True):
            blanks.check(estimand)
        for name, column in found.columns.items():
            for note in column.notes(name):
                warn(note)
        return found.result
