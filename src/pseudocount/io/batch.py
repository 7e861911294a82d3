"""A run of rows from any source, and the ways to read its cells."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from numpy.typing import NDArray

from pseudocount.errors import InputError, warn
from pseudocount.io.distinct import are_surely_distinct
from pseudocount.io.notation import ASK, Notation
from pseudocount.io.numbers import (
    Spellings,
    is_blank,
    is_digitless,
    is_missing,
    marks_shown,
    signs_in,
)
from pseudocount.io.spelling import MIXED, is_text, respelled, spelled, spelling

Numbers = tuple[NDArray[np.float64], NDArray[np.bool_]]
"""Each row's number, NaN where it has none, and which rows hold other text."""

_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_HEAD = 64
"""How many cells a cast is tried on, before the whole column."""


def mixed_currencies(name: str, first: str, second: str) -> str:
    return (
        f"column {name!r} has amounts in both {first} and {second}. Convert them to one currency, "
        "or keep the rows of one with `where=`."
    )


@dataclass(frozen=True)
class Batch:
    """Columns of equal length. `rows` holds their row numbers, as a spreadsheet would show them."""

    source: str
    columns: dict[str, pa.Array]
    rows: NDArray[np.int64]
    notation: Notation = field(default_factory=Notation)
    everything: Callable[[], list[pa.Array]] | None = None
    """Reads these rows' other columns too, where that is cheap."""
    surveyed: frozenset[str] = frozenset()
    """The columns of numbers that are judged, and reported on, over the whole table."""
    browsed: frozenset[str] = frozenset()
    """The columns that no option names, and so are no labels of groups."""
    signs: dict[str, str] | None = field(default_factory=dict)
    """Each column's currency sign so far, which a table's batches share. None lets signs mix."""
    _numbers: dict[str, Numbers] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.rows)

    def error(self, index: int, message: str) -> InputError:
        """An error that names the file and the row at `index`."""
        return InputError(f"{self.source}, row {self.rows[index]}: {message}")

    def __getitem__(self, rows: slice) -> Self:
        columns = {name: column[rows] for name, column in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[rows], everything=None)

    def take(self, rows: NDArray[Any]) -> Self:
        columns = {
            name: [each[row] for row in rows] if isinstance(each, list) else each.take(rows)
            for name, each in self.columns.items()
        }
        return replace(self, columns=columns, rows=self.rows[rows], everything=None)

    def filter(self, keep: NDArray[np.bool_]) -> Self:
        if keep.all():
            return self
        columns, read = (
            {name: each.filter(keep) for name, each in self.columns.items()},
            self.everything,
        )
        everything = (lambda: [each.filter(keep) for each in read()]) if read else None
        return replace(self, columns=columns, rows=self.rows[keep], everything=everything)

    def with_column(self, name: str, column: pa.Array) -> Self:
        return replace(self, columns={**self.columns, name: column})

    def with_survey(self, names: Iterable[str]) -> Self:
        batch = replace(self, surveyed=self.surveyed.union(names))
        batch._numbers.update(self._numbers)
        return batch

    def with_signs(self, signs: dict[str, str] | None) -> Self:
        batch = replace(self, signs=signs)
        batch._numbers.update(self._numbers)
        return batch

    def filled(self, name: str, value: float) -> Self:
        """With this number in a column's blank cells: those that are empty, ``NA`` or a dash."""
        column = self.columns[name]
        if (typed := _typed_numbers(column)) is not None:
            return self.with_column(name, pa.array(np.where(np.isnan(typed), value, typed)))
        blank = is_blank(arrow.utf8_trim_whitespace(self.text(name)))
        if not blank.true_count:
            return self
        texts = arrow.if_else(blank, spelling(value), self.text(name)).cast(pa.large_string())
        others = column.field("number") if column.type == MIXED else None
        numbers = arrow.if_else(blank, float(value), others)
        return self.with_column(name, pa.StructArray.from_arrays([texts, numbers], fields=MIXED))

    def empty(self, name: str) -> NDArray[np.bool_]:
        """Which cells hold nothing at all."""
        column = self.columns[name]
        if not is_text(column) and column.type != MIXED:
            return np.asarray(column.is_null(nan_is_null=True))
        return np.asarray(
            arrow.equal(arrow.utf8_trim_whitespace(self.text(name)), "").fill_null(True)
        )

    def digitless(self, name: str) -> NDArray[np.bool_]:
        """Which cells of a column of numbers have text but no digit, as ``NA`` and ``SUPP`` do."""
        column, found = self.columns[name], np.zeros(len(self), np.bool_)
        if is_text(column) or column.type == MIXED:
            gaps = np.isnan(self.numbers_and_others(name)[0])
            if gaps.any():
                cells = arrow.utf8_trim_whitespace(self.text(name).filter(gaps)).fill_null("")
                found[gaps] = arrow.and_(is_digitless(cells), arrow.not_equal(cells, ""))
        return found

    def text(self, name: str) -> pa.Array:
        """A column as strings: text as it was written, and other values as people write them."""
        try:
            return spelled(self.columns[name])
        except (pa.ArrowException, UnicodeError, OverflowError) as error:
            kind = self.columns[name].type
            raise InputError(
                f"{self.source}: column {name!r} holds {kind}, not text or numbers."
            ) from error

    def codes(self, name: str, *, categories: bool = False) -> pa.DictionaryArray:
        """`labels` or `categories` as indices into a list, which may have repeats and nulls."""
        column = self.columns[name]
        plain = is_text(column) or pa.types.is_integer(column.type)
        if is_text(column) and are_surely_distinct(column):
            indices, values = pa.array(np.arange(len(column), dtype=np.int32)), column
        else:
            encoded = arrow.dictionary_encode(column if plain else self.text(name))
            indices, values = encoded.indices, encoded.dictionary
        names = arrow.utf8_trim_whitespace(spelled(values))
        if is_text(column) or column.type == MIXED:
            names = respelled(names, decimal_comma=self.notation.has_decimal_commas)
        missing = is_missing(names) if categories else arrow.equal(names, "")
        names = arrow.if_else(missing, None, names) if missing.true_count else names
        return pa.DictionaryArray.from_arrays(indices, names, safe=False)

    def labels(self, name: str) -> pa.Array:
        """Each value in its one spelling, null where empty. ``NA`` and ``007`` stay as they are."""
        return self.codes(name).dictionary_decode()

    def categories(self, name: str) -> pa.Array:
        """As `labels`, and null too for ``NA``, ``?`` or a spreadsheet error."""
        return self.codes(name, categories=True).dictionary_decode()

    def numbers(self, name: str, *, counts: bool = False) -> NDArray[np.float64]:
        """A column as numbers, NaN where missing. Any other text is an error.

        In a `surveyed` column, every cell with no digit is missing. `counts` says that whole
        numbers are expected, which settles ``1,234``. In other columns, a cell such as ``<1`` is
        half of its bound.
        """
        values, other = self.numbers_and_others(name, counts=counts)
        if other.any() and name in self.surveyed:
            other = other & ~self.digitless(name)
        if other.any() and not counts:
            values, other = self._with_bounds(name, values, other)
        if other.any():
            index = int(other.argmax())
            cell = self.text(name)[index].as_py()
            fault = "is not a number."
            if Spellings(pa.array([cell])).all_numbers():
                fault = f"has another decimal mark than the rest. {ASK}"
            elif counts and cell.lstrip().startswith("<"):
                fault = "is not an exact count. Fill it in, or empty the cell to leave the row out."
            elif self.rows[index] in (2, 3):
                fault += " If the header takes several rows, give their number with `header_rows=`."
            raise self.error(index, f"{cell[:60]!r} in column {name!r} {fault}")
        self.currency(name)  # which refuses two
        return values

    def currency(self, name: str, advice: str = "") -> str | None:
        """The sign among a column's numbers, if any. A second one in the table is an error."""
        column = self.columns[name]
        if self.signs is None or not (is_text(column) or column.type == MIXED):
            return None
        firsts = {
            int(rows[0]): sign
            for sign, holds in signs_in(self.text(name)).items()
            if len(rows := np.flatnonzero(holds & ~self.numbers_and_others(name)[1]))
        }
        for row, sign in sorted(firsts.items()):
            if (earlier := self.signs.setdefault(name, sign)) != sign:
                raise self.error(row, f"{mixed_currencies(name, earlier, sign)} {advice}".strip())
        return self.signs[name] if firsts else None

    def _with_bounds(
        self, name: str, values: NDArray[np.float64], other: NDArray[np.bool_]
    ) -> Numbers:
        """Read ``<1`` as 0.5, the middle of what it could be."""
        cells = arrow.utf8_trim_whitespace(self.text(name))
        is_bound = arrow.starts_with(cells, "<").fill_null(False)
        if not is_bound.true_count:
            return values, other
        bare = arrow.utf8_ltrim(cells, "< ")
        bounds = self._parsed(name, bare, counts=False)[0]
        found = np.asarray(is_bound) & (bounds > 0) & np.isfinite(bounds)
        if found.any() and name not in self.notation.bounded:
            self.notation.bounded.add(name)
            at = int(found.argmax())
            warn(
                f"{self.source}: in column {name!r}, cells such as {cells[at].as_py()!r} were read "
                f"as half of their bound ({bounds[at] / 2:g})."
            )
        return np.where(found, bounds / 2, values), other & ~found

    def numbers_and_others(self, name: str, *, counts: bool = False) -> Numbers:
        """Only text is parsed. A cell that came as a number stays that number."""
        if name not in self._numbers:
            column = self.columns[name]
            if column.type == MIXED:
                typed = column.field("number")
                texts = arrow.if_else(typed.is_null(), column.field("text"), None)
                values, other = self._parsed(name, texts, counts)
                found = np.where(np.asarray(typed.is_null()), values, np.asarray(typed)), other
            elif (numbers := _typed_numbers(column)) is not None:
                found = numbers, np.zeros(len(numbers), np.bool_)
            else:
                found = self._parsed(name, self.text(name), counts)
            self._numbers[name] = found
        return self._numbers[name]

    def _parsed(self, name: str, cells: pa.Array, counts: bool) -> Numbers:
        known = self.notation.mark_of(name)
        # Whole numbers say nothing of the mark, and need none.
        kind = pa.float64() if known == "." else pa.int64()
        try:
            cells[:_HEAD].cast(kind)  # a cast that fails takes as long as one that works
            if known == "." or b"x" not in bytes(cells.buffers()[2] or b"").lower():  # not 0x1F
                values = np.asarray(cells.cast(kind), np.float64)
                return values, np.zeros(len(values), np.bool_)
        except pa.ArrowInvalid:
            pass
        spellings = Spellings(cells)
        values, other = spellings.read(known or self._decimal_mark(name, spellings, counts))
        if name in self.notation.guessed and (late := other & spellings.which_numbers()).any():
            cell = cells[at := int(late.argmax())].as_py()
            raise self.error(at, f"{cell!r} in column {name!r} has another decimal mark. {ASK}")
        return values, other

    def _decimal_mark(self, name: str, spellings: Spellings, counts: bool) -> str:
        notation, mark, ambiguous = self.notation, spellings.shown_mark(), spellings.ambiguous()
        if mark is None and not ambiguous:
            return "."
        if mark is None:
            notation.guessed.add(name)
            beside = marks_shown(filter(is_text, self.columns.values()))
            mark = notation.settle(spellings, beside, counts)
        if mark is None or notation.required not in (None, mark):
            cell = ambiguous[0] if ambiguous else str(mark)
            index = arrow.index(arrow.match_substring(self.text(name), cell), True).as_py()
            doubt = f"{cell!r} in column {name!r} could be a decimal or a number of thousands."
            raise self.error(max(index, 0), f"{doubt} {ASK}")
        notation.found[name] = mark
        return mark


def _typed_numbers(column: pa.Array) -> NDArray[np.float64] | None:
    """A duration is its seconds."""
    kind, types = column.type, pa.types
    if types.is_duration(kind):
        return np.asarray(column.cast(pa.int64()), np.float64) / _PER_SECOND[kind.unit]
    if types.is_decimal(kind):  # by way of its digits, since Arrow's own cast rounds twice
        return np.asarray(column.cast(pa.string()).cast(pa.float64()))
    if types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind):
        plain = column.cast(pa.float64(), safe=False) if column.null_count else column
        return np.asarray(plain.to_numpy(zero_copy_only=False), np.float64)
    return None
